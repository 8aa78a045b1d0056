from functools import partial

import pytest

from tests.web.browsing import chromium, visiting
from tests.web.shop import fill_shop, serving


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    return fill_shop(tmp_path_factory.mktemp("shop") / "data")


@pytest.fixture(scope="session")
def shop(shop_folder):
    """The address of `serve` on the shop, which no test changes."""
    with serving(shop_folder) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, shop):
    return partial(visiting, browser, shop)
