"""A row or line that cannot be parsed is reported by its place, and never quoted."""

import json

import pytest

from tests.processes import json_lines, run

HEADER = "id,payer,note,time,item,comment\n"
SOUND = "".join(f"{n},card,,2024-03-04T10:00:00,tea,ok\n" for n in range(1, 30))
SECRETS = "4111111111111111", "jo@example.com"


@pytest.mark.parametrize(
    "row",
    [
        "99,Smith,Jo,4111111111111111,jo@example.com,2024-03-04T10:00:00,tea,ok",
        "99,Smith,Jo,4111111111111111 jo@example.com,2024-03-04T10:00:00,tea,",
        "99,2024-03-04T10:00:00,tea,jo@example.com,4111111111111111",
        "4111111111111111,jo@example.com",
    ],
)
def test_a_row_that_has_slipped_shows_none_of_its_cells(row, tmp_path):
    (tmp_path / "sales.csv").write_text(f"{HEADER}{SOUND}{row}\n")
    said = (
        run("load", "sales.csv", cwd=tmp_path).stderr
        + run("mine", "sales.csv", cwd=tmp_path).stderr
    )
    (rejected,) = json_lines(run("watch", "rejected", "--format", "json", cwd=tmp_path).stdout)
    assert (rejected["source"]["line"], rejected["size"], rejected["value"]) == (31, len(row), "")
    assert not any(secret in said + json.dumps(rejected) for secret in SECRETS)
