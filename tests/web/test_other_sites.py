"""What a page of another site, open in the same Chromium, can and cannot set off."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.web.browsing import LAN_NAME, PATIENCE_MS, stat
from tests.web.shop import serving

TOKEN = "the-token-of-this-test"


@contextmanager
def elsewhere(browser, shop, markup):
    """To a browser, localhost and 127.0.0.1 are two sites."""
    address = f"{shop.replace('127.0.0.1', 'localhost')}/elsewhere"
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        page.route(address, lambda route: route.fulfill(body=markup, content_type="text/html"))
        page.goto(address)
        yield page


def confirm_arrival(page):
    expect(page.get_by_role("heading")).to_have_text("A link to basketwatch")
    expect(page.locator("script")).to_have_count(0)
    page.get_by_role("link", name="Open this view").click()


def test_its_form_is_refused(browser, shop):
    form = f"""<form method=post enctype=text/plain action={shop}/api/query>
        <button name='{{"id": "' value='"}}'>Send</button></form>"""
    with elsewhere(browser, shop, form) as page:
        with page.expect_response(f"{shop}/api/query") as sent:
            page.get_by_role("button").click()
        assert sent.value.request.post_data.strip() == '{"id": "="}'
        assert sent.value.status == 403


def test_its_link_waits_for_a_click(browser, shop):
    with elsewhere(browser, shop, f"<a href='{shop}/?view=explore&support=0.5'>See</a>") as page:
        page.get_by_role("link").click()
        confirm_arrival(page)
        expect(page.get_by_label("Support in percent")).to_have_value("50")


@pytest.mark.parametrize("rel", ["", "noreferrer"])
def test_its_link_waits_also_where_the_browser_names_no_site(
    browser, shop, shop_folder, tmp_path, rel
):
    (tmp_path / "data").symlink_to(shop_folder)
    (tmp_path / "token").write_text(TOKEN)
    with serving(tmp_path / "data", "--web-token-file", tmp_path / "token") as address:
        target = f"{address.replace('127.0.0.1', LAN_NAME)}/?view=explore"
        with elsewhere(browser, shop, f"<a rel='{rel}' href='{target}'>See</a>") as page:
            with page.expect_request(target) as sent:
                page.get_by_role("link").click()
            assert "sec-fetch-site" not in sent.value.all_headers()
            confirm_arrival(page)
            page.get_by_label("Token").fill(TOKEN)
            page.keyboard.press("Enter")
            expect(stat(page, "Rules")).to_have_text("4")
            page.reload()
            expect(stat(page, "Rules")).to_have_text("4")
