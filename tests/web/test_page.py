"""The page as a whole, in Chromium: on a phone, behind a token, and while its data grows."""

from contextlib import ExitStack
from datetime import timedelta
from urllib.parse import urlencode

from playwright.sync_api import expect

from basketwatch_stream.broker import free_port
from tests.processes import eventually
from tests.web.browsing import region, row_of, rows, stat, tab, visiting
from tests.web.shop import (
    CHANGE_DAY,
    END_DAY,
    FORMULA,
    LAST_WEEK,
    MARKUP,
    MONITORS,
    fetch_json,
    load,
    sales,
    serving,
)


def test_every_view_fits_a_phone(visit):
    located = urlencode({"view": "explore", "if": MARKUP, "then": FORMULA})
    with visit(located, width=360) as page:
        expect(page.locator(".heatmap")).to_be_visible()
        assert page.get_by_role("dialog").evaluate("(it) => it.scrollWidth <= it.clientWidth")
        page.get_by_role("button", name="Close").click()
        page.get_by_text("Choose baskets and thresholds").click()
        for name, last in (("Explore", ".pager"), ("Monitor", ".marks"), ("Health", "code")):
            tab(page, name).click()
            expect(page.locator(last)).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_an_open_page_follows_loads_and_outlasts_its_server(browser, tmp_path):
    folder, port = tmp_path / "data", free_port()
    load(folder, [], {"blocks": {"context": ["store"]}, "monitor": MONITORS[:1]})
    with ExitStack() as opened:
        first_server = opened.enter_context(ExitStack())
        address = first_server.enter_context(serving(folder, port=port))
        page = opened.enter_context(visiting(browser, address, tolerated=["net::ERR_", "of 503"]))
        expect(page.get_by_text("No window yet")).to_be_visible()
        load(folder, sales(end=CHANGE_DAY))
        expect(stat(page, "Window")).to_have_text("19 Feb – 26 Feb 2024")
        expect(page.get_by_text("No alerts yet")).to_be_visible()
        row_of(page, "pasta", "sauce").get_by_role("button").focus()

        first_server.close()
        expect(page.get_by_role("status")).to_contain_text("the page keeps trying")
        expect(rows(page)).to_have_count(4)
        load(folder, LAST_WEEK)
        with serving(folder, port=port):
            expect(stat(page, "Window")).to_have_text("26 Feb – 4 Mar 2024")
            expect(region(page, "Alerts")).to_contain_text("weaker")
            expect(page.get_by_role("status")).to_be_empty()
            expect(row_of(page, "pasta", "sauce").get_by_role("button")).to_be_focused()

            page.get_by_role("button", name="Pause").click()
            load(folder, sales(END_DAY, END_DAY + timedelta(1)))
            expect(page.get_by_text("up to 5 Mar 2024")).to_be_visible()
            expect(stat(page, "Window")).to_have_text("26 Feb – 4 Mar 2024")
            row_of(page, MARKUP, FORMULA).click()
            past = region(page, "Over time")
            expect(past).to_contain_text("420 of 560")
            expect(past.locator("time")).to_have_text("4 Mar 2024")
            page.get_by_role("button", name="Resume").click()
            expect(stat(page, "Window")).to_have_text("27 Feb – 5 Mar 2024")
            expect(past.locator("time")).to_have_text("5 Mar 2024")


def test_behind_a_token_100_000_rules_are_fetched_only_to_search_them(browser, tmp_path):
    items = [f"item-{number:02}" for number in range(60)]
    load(tmp_path / "data", [{"id": n, "time": "2024-01-01", "items": items} for n in range(3)])
    (tmp_path / "token").write_text("the-token-of-this-test\n")
    with (
        serving(tmp_path / "data", "--web-token-file", tmp_path / "token") as at,
        visiting(browser, at, tolerated=["status of 401"]) as page,
    ):
        asked = []
        page.on("request", lambda r: r.post_data and asked.append(r.post_data_json["top"]))
        page.get_by_label("Token").fill("a-guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not this server's token.")
        page.get_by_label("Token").fill("the-token-of-this-test")
        page.keyboard.press("Enter")

        expect(stat(page, "Rules")).to_have_text("106,200")
        page.get_by_role("button", name="Next page").click()
        expect(page.locator(".pager")).to_contain_text("26–50 of 106,200")
        assert asked == [500]
        page.get_by_label("Search items").fill("item-57 item-58 item-59")
        expect(page.locator(".pager")).to_contain_text("1–3 of 3")
        page.get_by_label("Search items").fill("")
        for _ in range(2):
            page.get_by_role("button", name="Rule", exact=True).click()
        expect(rows(page).first.locator(".item")).to_have_text(["item-59", "item-58"])
        expect(rows(page)).to_have_count(25)
        assert asked == [500, 200_000]

        page.goto(f"{at}/?view=monitor")
        expect(page.get_by_text("No monitor is set up")).to_be_visible()


def test_the_demo_replays_the_year_under_the_page(browser, tmp_path):
    with (
        serving(tmp_path / "data", "--serve", "--pace", 1, command="demo") as address,
        visiting(browser, address) as page,
    ):
        expect(page.get_by_role("group", name="DRY NOODLES/PASTA leads to")).to_be_visible()
        first = stat(page, "Window").text_content()
        expect(stat(page, "Window")).not_to_have_text(first)
        produce = {"kind": "itemsets", "level": "department", "contains": ["PRODUCE"]}
        assert fetch_json(f"{address}/api/query", produce)["total"]
        samples = eventually(lambda: fetch_json(f"{address}/api/health")["samples"])
        assert max(each["baskets_per_second"] for each in samples) < 2000  # a day has about 430
