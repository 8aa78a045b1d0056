import itertools

import pytest

import basketwatch as bw


@pytest.fixture
def new_store(tmp_path):
    """Opens stores in fresh folders, from the sections of a settings file."""
    numbers, stores = itertools.count(), []

    def open_store(**config):
        stores.append(bw.open(tmp_path / f"store-{next(numbers)}", config))
        return stores[-1]

    yield open_store
    for store in stores:
        store.close()
