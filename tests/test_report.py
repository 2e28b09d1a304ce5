import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_the_report_works_offline_on_a_phone(full):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        faults, requests = [], []
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: requests.append(request.url))
        address = (full / "plots/report.html").as_uri()
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375

        def parameters():
            return [
                int(text.replace(",", ""))
                for text in page.locator("#leaderboard td:nth-child(7)").all_inner_texts()
            ]

        for descending in (True, False):
            page.click("#leaderboard th:nth-child(7) button")
            assert len(parameters()) == 6 and parameters() == sorted(parameters(), reverse=descending)

        page.select_option("#model", "lenet-rgb")  # barely trained, so it errs in most classes
        everything = page.locator("#mistakes b").all_inner_texts()
        assert len(set(everything)) > 1
        page.select_option("#class", label=everything[0])
        assert page.locator("#mistakes b").all_inner_texts() == [everything[0]] * everything.count(
            everything[0]
        )

        assert page.locator("#classes td").first.inner_text() == "<b>x"
        assert "x" not in page.locator("b").all_inner_texts()
        assert faults == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
