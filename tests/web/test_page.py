"""Each view, driven in Chromium against a real store. No test may cause a console error."""

import csv
import json
import re
from contextlib import ExitStack
from datetime import date, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import basketwatch as bw
from basketwatch_stream.broker import free_port
from tests.processes import eventually
from tests.web.browsing import region, row_of, rows, stat, tab, visiting
from tests.web.shop import (
    CHANGE_DAY,
    END_DAY,
    FIRST_DAY,
    FORMULA,
    MARKUP,
    MARKUP_STORE,
    MONITORS,
    fetch_json,
    holding,
    load,
    sales,
    serving,
)

ALL, LAST_WEEK = sales(), sales(CHANGE_DAY)
FEBRUARY = sales(date(2024, 2, 1), date(2024, 3, 1))


def pasta_with_sauce(messages, **where):
    both, left = holding(messages, "pasta", "sauce", **where), holding(messages, "pasta", **where)
    return f"{both:,} of {left:,}"


def pixels_in(chart, colour):
    """How many pixels of a chart have one of the theme's colours."""
    script = """(canvas, name) => {
        const wanted = getComputedStyle(canvas).getPropertyValue(name).trim();
        const { width, height } = canvas;
        const copy = new OffscreenCanvas(width, height).getContext("2d");
        copy.drawImage(canvas, 0, 0);
        const { buffer } = copy.getImageData(0, 0, width, height).data;
        const rgba = parseInt(`${wanted.slice(1)}ff`, 16), view = new DataView(buffer);
        return new Uint32Array(buffer).filter((_, at) => view.getUint32(4 * at) === rgba).length;
    }"""
    return chart.locator("canvas").evaluate(script, f"--{colour}")


def test_monitor_shows_the_window_its_alerts_and_any_rules_past(visit):
    with visit() as page:
        expect(stat(page, "Window")).to_have_text("26 Feb – 4 Mar 2024")
        expect(stat(page, "Baskets")).to_have_text(f"{len(LAST_WEEK):,}")
        both = holding(LAST_WEEK, "pasta", "sauce")
        expect(row_of(page, "pasta", "sauce").locator("td").nth(1)).to_have_text(f"{both:,}")

        past = region(page, "Over time")
        chart = past.get_by_role("img", name="Confidence over time")
        row_of(page, MARKUP, FORMULA).click()
        expect(past).to_contain_text(re.compile(r"Confidence75\.0%420 of 560 .*No alerts"))
        assert pixels_in(chart, "accent")
        assert not pixels_in(chart, "down")

        alert = region(page, "Alerts").locator(".entry", has_text="weaker").first
        day = date.fromisoformat(alert.locator("time").get_attribute("datetime")[:10])
        after, before = (sales(day - timedelta(n + 7), day - timedelta(n)) for n in (0, 7))
        sides = f"Before.*{pasta_with_sauce(before)}After.*{pasta_with_sauce(after)}"
        expect(alert).to_contain_text(re.compile(sides))
        alert.click()
        expect(past).to_contain_text(re.compile(f"{pasta_with_sauce(LAST_WEEK)} .*1 alert"))
        assert pixels_in(chart, "down")

        graph = region(page, "Strongest rules").get_by_role("group")
        expect(graph).to_have_accessible_name(re.compile(re.escape(f"{MARKUP} leads to {FORMULA}")))
        graph.press("ArrowRight")
        expect(past.locator(".item")).not_to_have_text(["pasta", "sauce"])

        page.get_by_role("button", name="Maximal itemsets").click()
        expect(rows(page).locator(".item")).to_have_text(["tea", "pasta", "sauce", MARKUP, FORMULA])
        page.get_by_role("button", name="Volume").click()
        expect(region(page, "Alerts").locator(".entry").first).to_contain_text("sauce")

        page.get_by_label("Monitor", exact=True).select_option(label=MONITORS[1]["name"])
        page.get_by_label("Group", exact=True).select_option(label=f"store {MARKUP_STORE}")
        expect(past).to_contain_text(pasta_with_sauce(LAST_WEEK, store=MARKUP_STORE))
        expect(page.locator("main img, main i")).to_have_count(0)


def test_a_groups_alerts_are_listed_however_many_the_others_have(browser, tmp_path):
    def week(store, items, day, with_sauce):
        baskets = [[*items, "sauce"]] * with_sauce + [items] * (100 - with_sauce) + [["tea"]] * 99
        return [{"time": f"2024-01-{day:02}", "store": store, "items": each} for each in baskets]

    busy = [f"busy {number}" for number in range(201)]
    messages = [m for day, n in ((1, 90), (8, 20), (15, 20)) for m in week("a", ["pasta"], day, n)]
    messages += [m for s in busy for d, n in ((8, 90), (15, 20)) for m in week(s, ["rice"], d, n)]
    monitor = {"name": "each", "window": "1w", "by": ["store"]}
    config = {"blocks": {"context": ["store"], "interval": "1w"}, "monitor": [monitor]}
    load(tmp_path / "data", messages, config)
    with serving(tmp_path / "data") as address, visiting(browser, address) as page:
        listed = region(page, "Alerts").locator(".entry")
        expect(listed.locator(".item")).to_have_text(["pasta", "sauce"])
        page.get_by_label("Changes in all groups").check()
        expect(listed.filter(has_text="rice")).to_have_count(200)


def test_while_paused_an_alert_of_the_group_on_show_fetches_no_newer_window(visit):
    with visit(urlencode({"monitor": MONITORS[1]["name"]})) as page:
        alert, asked = region(page, "Alerts").locator(".entry").first, []
        expect(alert).to_be_visible()
        page.get_by_role("button", name="Pause").click()
        page.on("request", lambda request: asked.append(request.url))
        alert.click()
        expect(page).to_have_url(re.compile("group.store=7"))
        assert not [url for url in asked if "/api/monitor" in url]


def test_explore_follows_its_controls_and_its_url_can_be_shared(visit):
    with visit("view=explore") as page:
        expect(stat(page, "Baskets")).to_have_text(f"{len(ALL):,}")
        expect(stat(page, "Time taken")).to_have_text(re.compile(r"^[\d.]+ m?s$"))
        page.get_by_role("group", name="Store").locator("summary").click()
        page.get_by_label(MARKUP_STORE).check()
        page.get_by_label("Period", exact=True).select_option(label="Feb 2024")
        page.get_by_label("Support in percent").fill("7")
        page.get_by_label("Strategy").select_option("toarm")
        expect(stat(page, "Baskets")).to_have_text("5,800")
        expect(stat(page, "Minimum count")).to_have_text("406")
        expect(page.locator(".slice")).to_have_text(f"Feb 2024 · store {MARKUP_STORE}")
        expect(region(page, "What ran")).to_contain_text("7 candidates from 29 tuples")
        expect(rows(page)).to_have_count(4)

        page.get_by_label("Confidence", exact=True).fill("12")  # the stop at 60%
        expect(page.get_by_label("Confidence in percent")).to_have_value("60")
        expect(rows(page)).to_have_count(3)
        for _ in range(2):
            page.get_by_role("button", name="Count", exact=True).click()
        both = holding(FEBRUARY, "pasta", "sauce", store=MARKUP_STORE)
        expect(rows(page).locator("td:nth-child(2)")).to_have_text(["870", "870", f"{both:,}"])
        page.get_by_label("Search items").fill("SAU past")
        expect(rows(page).locator(".item")).to_have_text(["sauce", "pasta"])
        expect(page).to_have_url(re.compile("search=SAU"))
        shared, table = page.url.partition("?")[2], rows(page).all_text_contents()

    with visit(shared) as page:
        expect(rows(page)).to_have_text(table)
        expect(page.get_by_role("group", name="Store")).to_contain_text(MARKUP_STORE)
        expect(page.get_by_label("Period before")).to_have_value("2024-03-01")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download CSV").click()
        saved = list(csv.DictReader(download.value.path().read_text().splitlines()))
        assert [json.loads(row["antecedent"]) for row in saved] == [["sauce"], [MARKUP], [FORMULA]]

        page.get_by_label("Search items").fill("")
        page.get_by_label("Level").select_option("aisle")
        expect(row_of(page, "jars", "dry goods")).to_be_visible()


def test_by_keyboard_a_rule_shows_where_and_when_it_holds(visit):
    with visit("view=explore&search=pasta&sort=name") as page:
        first = row_of(page, "pasta", "sauce").get_by_role("button")
        expect(rows(page)).to_have_count(2)
        page.get_by_role("button", name="Interest").focus()
        for key in ("Tab", "ArrowDown", "ArrowUp", "Enter"):
            page.keyboard.press(key)

        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(pasta_with_sauce(ALL))
        expect(dialog.locator("thead th")).to_have_text(["Store", "All", "2024Jan", "Feb", "Mar"])
        north = dialog.locator("tr", has=page.get_by_text(MARKUP_STORE, exact=True)).locator("td")
        expect(north).to_have_text(["▼53%", "▼60%", "▼54%", "▼20%"])
        kiosk = dialog.locator("tr", has_text="kiosk").locator("td")
        expect(kiosk).to_have_text(["6/6", "2/2", "4/4", "·"])
        expect(kiosk.nth(2)).to_have_accessible_name(re.compile("too little data"))
        expect(dialog).to_contain_text("By store, 2 of 2 really differ from the rest; 1 more has")

        page.keyboard.press("Escape")
        expect(dialog).to_be_hidden()
        expect(first).to_be_focused()
        first.press("Enter")
        dialog.get_by_role("link", name="Over time").press("Enter")
        expect(region(page, "Over time")).to_contain_text(pasta_with_sauce(LAST_WEEK))
        page.go_back()
        expect(page.locator("dialog:modal")).to_contain_text(pasta_with_sauce(ALL))


@pytest.mark.parametrize("closing", ["requestClose()", "querySelector('button').click()"])
def test_a_rule_chosen_just_as_the_dialog_closes_stays_open(visit, closing):
    with visit("view=explore&if=pasta&then=sauce") as page:
        expect(rows(page)).to_have_count(4)
        is_open = page.get_by_role("dialog").evaluate(f"""async (dialog) => {{
            const closed = new Promise((then) => dialog.addEventListener("close", then));
            dialog.{closing};
            document.querySelector(".pickable").click();
            await closed;
            return dialog.open;
        }}""")
        assert is_open


def test_where_and_when_leads_with_the_chosen_baskets(visit):
    with visit("view=explore&if=pasta&then=sauce&where.store=7&from=2024-02&to=2024-03") as page:
        chosen = pasta_with_sauce(FEBRUARY, store="7")
        headline = f"Feb 2024 · store 7.*{chosen}.*{pasta_with_sauce(ALL)}"
        expect(page.get_by_role("dialog")).to_contain_text(re.compile(headline))


def test_only_a_real_difference_is_tinted(browser, tmp_path):
    messages = [
        {"time": "2024-01-01", "store": store, "items": ["pasta", "sauce"][: 1 + (n < with_sauce)]}
        for store, with_sauce in enumerate([42, 50, 50, 58, 80])
        for n in range(100)
    ]
    load(tmp_path / "data", messages, {"blocks": {"context": ["store"]}})
    with serving(tmp_path / "data") as at, visiting(browser, at, "if=pasta&then=sauce") as page:
        cells = page.locator(".heatmap tbody:last-child td:nth-child(2)")
        expect(cells).to_have_text(["▼42%", "▲80%", "50%", "50%", "58%"])
        tints = cells.evaluate_all("(all) => all.map((it) => getComputedStyle(it).background)")
        assert tints[2] == tints[4]
        assert len(set(tints)) == 3


@pytest.mark.parametrize(
    ("interval", "last_day", "periods"),
    [
        ("1d", "2024-04-03", "Mar 2024 against Feb 2024"),
        ("1mo", "2024-04-03", "Mar 2024 against Feb 2024"),
        ("1d", "2024-03-31", "24 Mar – 31 Mar 2024 against 17 Mar – 24 Mar 2024"),
        ("1h", "2024-03-20", "13 Mar – 20 Mar 2024 against 6 Mar – 13 Mar 2024"),
    ],
)
def test_a_first_comparison_is_of_whole_periods_and_a_phone_names_them(
    browser, tmp_path, interval, last_day, periods
):
    with bw.open(tmp_path / "data", {"blocks": {"interval": interval}}) as store:
        store.add([{"time": f"{day}T12:00", "items": ["tea"]} for day in ("2024-01-20", last_day)])
    with serving(tmp_path / "data") as address, visiting(browser, address, width=360) as page:
        page.get_by_text("Choose baskets and thresholds").click()
        page.get_by_label("Show").select_option("compare")
        page.get_by_text("Choose baskets and thresholds").click()
        expect(page.get_by_text(periods)).to_be_in_viewport()


def test_two_periods_are_compared(visit):
    with visit("view=explore&from=2024-03&baseline.from=2024-02&baseline.to=2024-03") as page:
        page.get_by_label("Show").select_option("compare")
        expect(page.get_by_label("Baseline from")).to_have_value("2024-02-01")
        changed = row_of(page, "pasta", "sauce")
        expect(changed).to_contain_text(pasta_with_sauce(FEBRUARY))
        expect(changed).to_contain_text(pasta_with_sauce(sales(date(2024, 3, 1))))
        expect(changed).to_contain_text("weaker")
        expect(row_of(page, MARKUP, FORMULA)).to_contain_text("usual")

        page.get_by_label("Baseline before").fill("2024-02-03")
        expect(changed).to_contain_text("300 of 400")


def test_a_bad_request_and_an_empty_answer_say_why(visit):
    with visit("view=explore&support=7", tolerated=["status of 400"]) as page:
        expect(page.get_by_role("alert")).to_contain_text("Support")
        page.get_by_label("Support in percent").fill("90")
        expect(region(page, "Answer")).to_contain_text("try a lower support")
        page.get_by_label("Period from").fill("2030-01-01")
        expect(region(page, "Answer")).to_contain_text("the data runs from 2024-01-22")


def test_health_shows_totals_and_why_messages_were_rejected(visit):
    with visit("view=health") as page:
        expect(stat(page, "Baskets")).to_have_text(f"{len(ALL):,}")
        expect(stat(page, "Blocks")).to_have_text(str(len({(m["store"], m["time"]) for m in ALL})))
        expect(stat(page, "Watermark")).to_have_text("4 Mar 2024")
        expect(page.get_by_role("img", name="Throughput over time")).to_be_visible()
        rejected = region(page, "Rejected messages").get_by_role("listitem")
        expect(rejected.locator("b")).to_contain_text(f"'{MARKUP}' is neither ISO 8601")
        expect(rejected.locator("code")).to_contain_text("<img src=x")
        expect(page.locator("main img")).to_have_count(0)


def test_a_charts_ticks_are_not_rounded(visit):
    samples = [{"time": time, "baskets_per_second": 14_000, "lag": None} for time in (0, 2)]
    with visit("view=explore") as page:
        page.route("**/api/health", lambda r: r.fulfill(json={"samples": samples, "rejected": []}))
        page.evaluate("""() => {
            window.drawn = [];
            CanvasRenderingContext2D.prototype.fillText = (text) => drawn.push(text);
        }""")
        tab(page, "Health").click()
        eventually(lambda: "12.5K" in page.evaluate("drawn"))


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


def test_an_edit_that_keeps_the_basket_count_is_new_data(browser, tmp_path):
    folder, day = tmp_path / "data", sales(end=FIRST_DAY + timedelta(1))
    load(folder, day, {"blocks": {"context": ["store"]}})
    with serving(folder) as address, visiting(browser, address) as page:
        row, refresh = row_of(page, "pasta", "sauce"), page.get_by_text("New data")
        row.click()
        expect(page.get_by_role("dialog")).to_contain_text("151 of 201")
        expect(refresh).to_be_hidden()
        load(folder, [{**day[1], "version": 1, "items": ["pasta"]}])
        expect(page.get_by_role("dialog")).to_contain_text("150 of 201")
        page.get_by_role("button", name="Close").click()
        expect(row.locator("td").nth(1)).to_have_text("151")
        refresh.click()
        expect(row.locator("td").nth(1)).to_have_text("150")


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
