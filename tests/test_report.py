import shutil

import pytest
from playwright.sync_api import sync_playwright

from roadsigns.core.store import read_csv, read_json

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, full):
    """On a phone. It must raise no error and ask the network for nothing."""
    page = browser.new_page(viewport={"width": 375, "height": 700})
    faults, requests = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((full / "plots/report.html").as_uri())
    yield page
    page.close()
    assert faults == [] and [url for url in requests if not url.startswith(("data:", "file:"))] == []


def column(page, table, number):
    return page.locator(f"{table} tbody tr:visible td:nth-child({number})").all_inner_texts()


def test_the_leaderboard_is_the_one_ranking_and_sorts(page, full):
    chosen = [row for row in read_csv(full / "metrics/leaderboard.csv") if row["chosen"] == "True"]
    assert [text.split()[0] for text in column(page, "#leaderboard", 1)] == [
        f"{row['model']}-rgb" for row in chosen
    ]
    assert page.locator("#leaderboard .shipped td").first.inner_text() == column(page, "#leaderboard", 1)[0]
    for descending in (True, False):
        page.click("#leaderboard th:nth-child(9) button")
        parameters = [int(text.replace(",", "")) for text in column(page, "#leaderboard", 9)]
        assert parameters == sorted(parameters, reverse=descending)


def test_a_phone_keeps_row_names_in_sight_and_dark_mode_works(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.evaluate("document.getElementById('leaderboard').parentNode.scrollLeft = 400")
    assert page.locator("#leaderboard td").first.bounding_box()["x"] >= 0
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 24, 31)"
    assert page.evaluate(
        "[...document.querySelectorAll('.scroll img')].every(i => i.width <= i.naturalWidth)"
    )


def test_mistakes_show_their_file_and_the_other_class(page):
    counts = page.evaluate("Object.entries(runs).map(([name, run]) => [run.mistakes.length, name])")
    _, worst = max(counts)  # untrained, so it errs in most classes
    page.select_option("#model", worst)
    everything = page.locator("#mistakes b").all_inner_texts()
    assert len(set(everything)) > 1 and f"All {len(everything)} mistakes" in page.inner_text("#shown")
    page.select_option("#class", label=everything[0])
    assert page.locator("#mistakes b").all_inner_texts() == [everything[0]] * everything.count(everything[0])
    assert page.locator("#mistakes code").first.inner_text().startswith(f"test/{everything[0]}/")
    assert page.locator("#mistakes figure").first.locator("img").count() == 2
    page.evaluate(f"runs['{worst}'].mistakes.length = 1")
    page.select_option("#class", "")
    assert f"The 1 most confident of {len(everything)}" in page.inner_text("#shown")
    assert column(page, "#classes", 1)[0] == "<b>x" and "x" not in page.locator("b").all_inner_texts()


def test_another_model_leaves_nothing_of_the_last(page, full):
    page.select_option("#model", "lenet-rgb")
    page.locator("#worst button").first.press("Enter")
    count = page.locator("#worst button").first.inner_text().rpartition(": ")[2]
    assert page.inner_text("#cell").startswith(f"{count} images of")
    page.click("#classes th:nth-child(5) button")
    page.click("#classes th:nth-child(5) button")
    page.evaluate("runs['cnn-rgb'].support[0] = 0")
    page.select_option("#model", "cnn-rgb")
    assert page.inner_text("#cell").startswith("True classes run down")
    *scores, unscored = column(page, "#classes", 5)
    assert unscored == "-" and scores == sorted(scores, key=lambda text: float(text[:-1]))
    page.press("#confusion", "ArrowDown")
    assert "images of <b>x were called <b>x" in page.inner_text("#cell")

    page.goto("data:text/html,elsewhere")
    page.go_back()
    shown, name = column(page, "#classes", 4), page.input_value("#model")
    page.select_option("#model", name)
    assert column(page, "#classes", 4) == shown


def test_variants_filter_and_figures_agree(page, full):
    page.click("summary >> nth=0")
    page.fill("#filter", "logreg c")
    assert sorted(column(page, "#variants", 1)) == ["logreg-rgb C", "logreg-rgb C+H"]
    error = f"{read_json(full / 'data/export/card.json')['test_calibration_error']:.2%}"
    assert error in page.inner_text(".facts") and column(page, "#calibration-errors", 4)[0] == error
    order = column(page, ".heat", 1)
    assert order[0] == "unspoiled" and all("." in text for text in column(page, ".heat", 2))
    for _ in range(2):
        page.click(".heat th button")
    assert column(page, ".heat", 1) == order
