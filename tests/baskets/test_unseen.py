import json

import pytest

from basketwatch.settings import resolve_settings
from basketwatch.sources.unseen_paths import unseen_paths

ORDER = {"order": {"no": 7, "till": None, "lines": [{"sku": "tea", "qty": 2}]}, "state": "paid"}
SAMPLE = [None, b"{", json.dumps(ORDER).encode()]


@pytest.mark.parametrize(
    ("right", "misspelt", "setting"),
    [
        ({"id": "receipt | order.no"}, {"id": "order.number"}, "id"),
        ({"void": "state"}, {"void": "status"}, "void"),
        ({"quantity": "qty"}, {"quantity": "qtty"}, "quantity"),
        ({"quantity": "order.lines[].qty"}, {"quantity": "order.lines[].n"}, "quantity"),
        ({"context": {"till": "order.till"}}, {"context": {"till": "till"}}, "context.till"),
    ],
)
def test_a_path_that_no_message_has_is_named(right, misspelt, setting):
    def warnings(paths):
        return unseen_paths(resolve_settings({"input": paths}, None), SAMPLE)

    assert warnings(right) == []
    (warning,) = warnings(misspelt)
    assert warning.endswith(f"check input.{setting}")
