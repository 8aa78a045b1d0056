"""Data frames in and out, and a result in a notebook."""

import random
from collections import defaultdict
from html.parser import HTMLParser
from importlib.resources import files

import pandas
import polars
import pyarrow
import pytest

import basketwatch as bw

FRAMES = {
    "pandas": pandas.DataFrame,
    "pandas categories": lambda columns: pandas.DataFrame(columns, dtype="category"),
    "pandas nullable": lambda columns: pandas.DataFrame(columns).convert_dtypes(),
    "polars": polars.DataFrame,
    "arrow": pyarrow.table,
    "arrow batch": pyarrow.record_batch,
}


def everything(baskets):
    result = bw.mine(baskets, kind="itemsets", min_count=1)
    return result.baskets, result.rows()


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize("ids", ["receipt", ["shop", "receipt"]])
def test_lines_in_any_order_give_the_baskets_of_a_plain_loop(kind, ids):
    pick = random.Random(0).choice
    lines = [(pick("AB"), pick(["7", "007", *"cdefgh"]), pick(range(9))) for _ in range(60)]
    expected = defaultdict(list)
    for shop, receipt, sku in lines:
        expected[receipt if ids == "receipt" else (shop, receipt)].append(sku)
    columns = dict(
        zip(["shop", "receipt", "sku"], map(list, zip(*lines, strict=True)), strict=True)
    )
    baskets = bw.Baskets.from_frame(FRAMES[kind](columns), id=ids, item="sku")
    assert everything(baskets) == everything(expected.values())
    assert set(map(type, baskets.labels)) == {int}


@pytest.mark.parametrize("kind", FRAMES)
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": [1, None, None], "item": ["a", "b", "c"]}, "'id' has no value in 2 .*position 1"),
        ({"id": [1, 2], "item": ["a", None]}, "'item' has no value in 1 .*drop or fill"),
        ({"id": [1], "sku": ["a"]}, "no columns called 'item'.*'id', 'sku'"),
    ],
)
def test_no_line_is_dropped_and_a_missing_column_is_named(kind, columns, message):
    with pytest.raises(bw.InputError, match=message):
        bw.Baskets.from_frame(FRAMES[kind](columns))


@pytest.mark.parametrize(
    ("make", "frame", "message"),
    [
        (bw.Baskets.from_frame, polars.LazyFrame({"id": [1], "item": [2]}), "collect"),
        (bw.Baskets.from_frame, polars.DataFrame({"id": [1], "item": [[2]]}), "explode"),
        (bw.Baskets.from_frame, [[1, 2]], "not a list"),
        (bw.mine, polars.DataFrame({"id": [1], "item": [2]}), "from_frame"),
    ],
)
def test_the_wrong_kind_of_frame_gets_its_remedy(make, frame, message):
    with pytest.raises(bw.InputError, match=message):
        make(frame)


def test_an_empty_frame_has_no_baskets():
    assert everything(bw.Baskets.from_frame(pandas.DataFrame({"id": [], "item": []}))) == (0, [])


def test_frames_have_their_columns_with_or_without_rows():
    rules, none = (bw.mine(baskets, support=0.5) for baskets in ([["a", "b"], ["a"]], [["a"]]))
    assert list(rules.to_pandas()) == list(none.to_pandas()) == list(rules.rows()[0])
    assert list(rules.to_mlxtend()) == list(none.to_mlxtend())
    assert len(none.to_mlxtend()) == 0


def test_only_itemsets_and_rules_have_names_in_mlxtend(new_store):
    with pytest.raises(bw.InputError, match="to_pandas"):
        new_store().query(kind="blocks").to_mlxtend()


class Page(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, _):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def test_a_notebook_shows_the_first_rows_with_names_as_text():
    name = "<script>alert(1)</script> &amp;"
    page = Page(bw.mine([[name], *([name, number] for number in range(30))], kind="itemsets"))
    assert set(page.tags) == {"div", "table", "thead", "tbody", "tr", "th", "td", "p"}
    assert page.texts[:6] == ["items", "count", "support", name, "31", "100.00%"]
    assert page.tags.count("tr") == 21
    assert page.texts[-1] == "20 of 61 rows from 31 baskets, minimum count 1"


def test_a_notebook_shows_the_hint_as_text_when_there_are_no_rows():
    page = Page(bw.mine([["a"]], contains=["<b>"]))
    assert (page.tags, page.texts[-1]) == (["div", "p", "p"], "no basket holds the item '<b>'")


@pytest.mark.parametrize("package", ["basketwatch", "basketwatch_stream"])
def test_each_package_says_that_it_is_typed(package):
    assert (files(package) / "py.typed").is_file()
