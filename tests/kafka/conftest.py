import pytest

from tests.kafka.deployment import Deployment
from tests.processes import real_broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with real_broker(tmp_path_factory.mktemp("broker")) as address:
        yield address


@pytest.fixture
def deploy(broker, tmp_path):
    deployments = []

    def new_deployment(**settings):
        deployments.append(Deployment(broker, tmp_path, settings))
        return deployments[-1]

    yield new_deployment
    for deployment in deployments:
        deployment.stop()
