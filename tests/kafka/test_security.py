"""A broker that has no open door: TLS with a client certificate, or SASL."""

import subprocess
from pathlib import Path

import pytest

from basketwatch_stream.broker import HOST, free_port, running_broker
from tests.brokers import CLUSTER_ID
from tests.kafka.deployment import Deployment
from tests.processes import eventually, run, write_feed
from tests.samples import messages

PASSWORD, KEY_PASSWORD = "open-sesame-7", "key-sesame-8"
JAAS = "org.apache.kafka.common.security"


def make_certificates(folder):
    def openssl(line):
        subprocess.run(["openssl", *line.split()], cwd=folder, check=True, capture_output=True)

    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -days 2"
    signs = "-addext keyUsage=critical,keyCertSign"
    for name in ("ca", "stranger"):
        openssl(f"{new} -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {signs}")
    signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE"
    own = f"-addext subjectAltName=IP:{HOST}"
    openssl(f"{new} -nodes -subj /CN=broker -keyout broker.key -out broker.pem {signed} {own}")
    secret = f"-passout pass:{KEY_PASSWORD}"
    openssl(f"{new} {secret} -subj /CN=client -keyout client.key -out client.pem {signed}")
    both = (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    (folder / "keystore.pem").write_text(both)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secure")
    make_certificates(folder)
    (folder / "password").write_text(f"{PASSWORD}\r\n")
    return folder


@pytest.fixture(scope="module")
def doors(keys):
    doors = {name: f"{HOST}:{free_port()}" for name in ("SSL", "SASL_SSL", "SASL_PLAINTEXT")}
    controller = f"{HOST}:{free_port()}"
    listeners = ",".join(f"{n}://{at}" for n, at in {**doors, "CONTROLLER": controller}.items())
    properties = {
        "listeners": listeners,
        "advertised.listeners": listeners,
        "controller.quorum.voters": f"1@{controller}",
        "listener.security.protocol.map": ",".join(f"{n}:{n}" for n in doors)
        + ",CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "SSL",
        "listener.name.ssl.ssl.client.auth": "required",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "ca.pem",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    }
    for door in ("sasl_ssl", "sasl_plaintext"):
        plain = f'{JAAS}.plain.PlainLoginModule required user_shop="{PASSWORD}";'
        scram = f"{JAAS}.scram.ScramLoginModule required;"
        for name, module in {
            "plain": plain,
            "scram-sha-256": scram,
            "scram-sha-512": scram,
        }.items():
            properties[f"listener.name.{door}.{name}.sasl.jaas.config"] = module
    users = [f"--add-scram=SCRAM-SHA-{n}=[name=shop,password={PASSWORD}]" for n in (256, 512)]
    with running_broker(keys / "kafka", 0, print, properties, [CLUSTER_ID, *users]):
        yield doors


@pytest.fixture
def secured(doors, keys, tmp_path, monkeypatch):
    monkeypatch.setenv("BASKETWATCH_KAFKA_PASSWORD", PASSWORD)
    monkeypatch.setenv("BASKETWATCH_KEY_PASSWORD", KEY_PASSWORD)
    made = []

    def deployment(door, **security):
        security = {k: str(keys / v) if k.endswith("_file") else v for k, v in security.items()}
        made.append(Deployment(doors[door], tmp_path, {"security": security}))
        return made[-1]

    yield deployment
    for each in made:
        each.stop()


SHOP = {"ca_file": "ca.pem", "username": "shop"}
CERTIFIED = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
CLEAR = {"tls": False, "sasl": "PLAIN", "username": "shop"}


@pytest.mark.parametrize(
    ("door", "security"),
    [
        ("SSL", CERTIFIED),
        ("SASL_SSL", {**SHOP, "sasl": "SCRAM-SHA-512", "password_file": "password"}),
    ],
)
def test_a_worker_and_the_commands_get_in_and_keep_no_secret(
    secured, door, security, keys, tmp_path
):
    kafka = secured(door, **security)
    worker = kafka.start_worker()
    kafka.run("send", write_feed(tmp_path / "feed.jsonl", messages(["ab"] * 3, "2024-03-04")))
    eventually(lambda: '"baskets":3' in kafka.run("status", "--format", "json").stdout)
    assert worker.stop() == 0
    topics = list(keys.glob(f"kafka/logs/{kafka.prefix}.*/*.log"))
    assert topics
    for file in filter(Path.is_file, [*topics, *tmp_path.rglob("*")]):
        assert b"sesame" not in file.read_bytes(), file


@pytest.mark.parametrize(
    ("door", "security"),
    [
        ("SASL_SSL", {**SHOP, "sasl": "PLAIN"}),
        ("SASL_SSL", {**SHOP, "sasl": "SCRAM-SHA-256"}),
        ("SASL_PLAINTEXT", {**CLEAR, "allow_cleartext_password": True}),
    ],
)
def test_the_other_mechanisms_get_in(secured, door, security):
    assert "no worker has run" in secured(door, **security).run("status", status=2).stderr


@pytest.mark.parametrize(
    ("door", "security", "cause"),
    [
        ("SASL_PLAINTEXT", CLEAR, "add allow_cleartext_password"),
        ("SASL_PLAINTEXT", {**SHOP, "sasl": "PLAIN"}, "did not accept SASL_SSL"),
        (
            "SASL_SSL",
            {**SHOP, "sasl": "PLAIN", "username": "x"},
            "refused the username or password",
        ),
        ("SASL_SSL", {**SHOP, "sasl": "SCRAM-SHA-256", "username": "x"}, "refused the username"),
        ("SASL_SSL", {**SHOP, "sasl": "PLAIN", "ca_file": "stranger.pem"}, "is not trusted"),
        ("SASL_SSL", {**SHOP, "sasl": "PLAIN", "password_file": PASSWORD}, "cannot read"),
        ("SSL", {"ca_file": "ca.pem"}, "did not accept SSL"),
        ("SSL", {**CERTIFIED, "key_file": "ca.key"}, "cannot use cert_file"),
        ("SSL", {}, "did not accept PLAINTEXT"),
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, door, security, cause):
    printed = run(*secured(door, **security).worker_arguments(), status=2).stderr
    assert cause in printed
    assert "sesame" not in printed


def test_a_certificate_for_another_name_is_refused(secured):
    kafka = secured("SSL", **CERTIFIED)
    kafka.broker = kafka.broker.replace(HOST, "localhost")
    assert "Hostname mismatch" in kafka.run("status", status=2).stderr
