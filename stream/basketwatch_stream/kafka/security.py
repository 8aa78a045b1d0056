"""TLS and SASL, as options for every Kafka client. Secrets are read here and kept nowhere else."""

import os
import ssl
from pathlib import Path
from typing import Any

from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError

from basketwatch.errors import InputError
from basketwatch.settings import SecuritySettings

PASSWORD = "BASKETWATCH_KAFKA_PASSWORD"
KEY_PASSWORD = "BASKETWATCH_KEY_PASSWORD"


def security_options(security: SecuritySettings) -> dict[str, Any]:
    files = security.ca_file, security.cert_file, security.key_file
    tls = bool(security.sasl or any(files)) if security.tls is None else security.tls
    if any(files) and not tls:
        raise InputError("[security] names certificate files, but has tls = false")
    if security.sasl is None and (security.username or security.password_file):
        raise InputError(
            '[security] names a user or password, but no sasl, such as "SCRAM-SHA-512"'
        )
    if security.sasl and not (tls or security.allow_cleartext_password):
        raise InputError(
            "with tls = false the password is open to anyone on the network; remove that from "
            "[security], or add allow_cleartext_password = true"
        )
    transport = "SSL" if tls else "PLAINTEXT"
    return {
        "security_protocol": f"SASL_{transport}" if security.sasl else transport,
        "ssl_context": _ssl_context(security) if tls else None,
        **(_sasl_options(security) if security.sasl else {}),
    }


async def why_unreachable(broker: str, options: dict[str, Any]) -> str:
    """aiokafka only logs why it could not connect, so this tries the first address once more."""
    host, _, port = broker.split(",")[0].rpartition(":")
    try:
        connection = await create_conn(
            host.strip("[]"), int(port), request_timeout_ms=30_000, **options
        )
    except ssl.SSLCertVerificationError as error:
        return f"the certificate of {broker} is not trusted: {error.verify_message}; see ca_file"
    except (ssl.SSLError, ConnectionResetError, KafkaError) as error:
        if "sasl_mechanism" in options and "uthentication" in str(error):
            return f"{broker} refused the username or password"
        # The error's own words are left out: they may quote what was sent.
        cause = type(error).__name__
    except OSError:
        return f"no Kafka answers at {broker}; check the address, or start `basketwatch broker`"
    else:
        connection.close()
        cause = "it closed the connection"
    protocol = " with ".join(
        filter(None, map(options.get, ("security_protocol", "sasl_mechanism")))
    )
    return f"{broker} did not accept {protocol} ({cause}); check the [security] settings"


def _sasl_options(security: SecuritySettings) -> dict[str, Any]:
    password = os.environ.get(PASSWORD)
    if security.password_file:
        try:
            password = Path(security.password_file).read_text("utf-8-sig").rstrip("\r\n")
        except (OSError, UnicodeDecodeError) as error:
            # The name is left out, in case someone wrote the password itself there.
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise InputError(f"cannot read [security] password_file: {cause}") from None
    if not (security.username and password):
        raise InputError(
            f"sasl needs a username under [security], and a password in {PASSWORD} or password_file"
        )
    return {
        "sasl_mechanism": security.sasl,
        "sasl_plain_username": security.username,
        "sasl_plain_password": password,
    }


def _ssl_context(security: SecuritySettings) -> ssl.SSLContext:
    """It checks the broker's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=security.ca_file)
    except OSError as error:
        raise InputError(f"cannot use ca_file {security.ca_file}: {error.strerror}") from None
    if security.key_file and not security.cert_file:
        raise InputError("[security] has a key_file, but no cert_file")
    try:
        if security.cert_file:
            password = os.environ.get(KEY_PASSWORD, "")
            context.load_cert_chain(security.cert_file, security.key_file, password)
    except OSError as error:
        raise InputError(
            f"cannot use cert_file {security.cert_file} and its key: {error.strerror}; both are "
            f"PEM, and an encrypted key's password goes in {KEY_PASSWORD}"
        ) from None
    return context
