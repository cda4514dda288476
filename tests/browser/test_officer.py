"""An officer's day, in a real browser."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect
from served import ODD, ODD_DAY

pytestmark = pytest.mark.browser

ROWS = "tr[data-alert]"
_WHERE_IS_A_RED_POINT = """element => {
    const chart = echarts.getInstanceByDom(element);
    const red = chart.getOption().series.find((series) => series.name.startsWith("Red"));
    const [x, y] = chart.convertToPixel("grid", red.data[0]);
    return { id: red.ids[0], position: { x, y } };
}"""

_SPACE_AROUND_THE_TEXT = """async png => {
    const picture = await createImageBitmap(new Blob([new Uint8Array(png)]));
    const pen = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    pen.drawImage(picture, 0, 0);
    const dark = (_, y) => pen.getImageData(0, y, picture.width, 1).data.some((shade) => shade < 110);
    const rows = Array.from({ length: picture.height }, dark);
    return [rows.indexOf(true), rows.reverse().indexOf(true)];
}"""


def settled(page):
    page.wait_for_load_state("networkidle")
    expect(page.locator('[data-chart]:not([data-chart="drawn"])')).to_have_count(0)


def test_a_verdict_changes_the_queue_for_everyone_and_can_be_undone(page, open_page):
    colleague = open_page("viewer")
    first, count = page.locator(ROWS).first.get_attribute("data-alert"), int(page.locator("#open-count").inner_text())
    row = f'tr[data-alert="{first}"]'
    page.locator(f"{row} .why a").click()
    settled(page)
    expect(page.get_by_text("Their median").first).to_be_visible()
    page.get_by_label("Note").fill("Spoke to the manager: no reason to look")
    page.get_by_role("button", name="Improper").click()

    expect(page.get_by_text("judged improper")).to_be_visible()
    expect(page.locator(row)).to_have_count(0)
    expect(colleague.locator(row)).to_have_count(0)
    expect(colleague.get_by_text("1 of 1 alerts judged")).to_be_visible()
    expect(colleague.get_by_role("button", name="Proper")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(colleague.locator(row)).to_have_count(1)
    expect(colleague.locator("#open-count")).to_have_text(str(count))


def test_the_queue_works_by_keyboard(page):
    second = page.locator(ROWS).nth(1).get_attribute("data-alert")
    page.keyboard.press("i")  # nothing is selected yet, so nothing is judged
    for key in "jjjk":
        page.keyboard.press(key)
    expect(page.locator(f"{ROWS}[aria-current]")).to_have_attribute("data-alert", second)
    with page.expect_navigation():
        page.keyboard.press("p")
    expect(page.get_by_text(re.compile(f"Alert {second},.* judged proper"))).to_be_visible()
    expect(page.get_by_text("0 of 1 alerts judged")).to_be_visible()
    with page.expect_navigation():
        page.keyboard.press("u")
    page.keyboard.press("/")
    page.keyboard.type("onerror")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Devices")).to_be_visible()


def test_clicking_a_red_point_opens_its_id(page):
    page.get_by_role("link", name="Outliers", exact=True).click()
    settled(page)
    point = page.locator("#scores").evaluate(_WHERE_IS_A_RED_POINT)
    page.locator("#scores").hover(position=point["position"])
    with page.expect_navigation():
        page.locator("#scores").click(position=point["position"])
    assert parse_qs(urlsplit(page.url).query) == {"id": [point["id"]]}
    expect(page.get_by_role("heading", level=1)).to_have_text(f"User {point['id']}")
    expect(page.get_by_text("▲ red")).to_be_visible()


def test_an_uploaded_log_reaches_the_queue(page, open_page, workspace, tmp_path):
    watcher = open_page("viewer")
    watcher.goto("/?user=2&since=2024-07-01")
    expect(watcher.get_by_text("No alert matches")).to_be_visible()
    rows = [f"2024-07-01 03:{minute:02}:00;2;{100 + minute}" for minute in range(60)]
    (tmp_path / "night.csv").write_text("\n".join(["Quand;Qui;Dossier", *rows, "soon;Zoë;5"]), "cp1252")
    page.get_by_role("link", name="Data", exact=True).click()
    page.get_by_label("File", exact=True).set_input_files(tmp_path / "night.csv")
    page.get_by_role("button", name="Upload and preview").click()
    with page.expect_navigation():
        page.get_by_label("Encoding").select_option("cp1252")
    for field, column in {"Time": "Quand", "User": "Qui", "Patient": "Dossier"}.items():
        page.get_by_label(f"{field} (required)").select_option(column)
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#added")).to_have_text("60")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download them").click()
    assert "soon" in download.value.path().read_text()
    expect(watcher.locator(ROWS).first).to_contain_text("1 Jul 2024")


def test_explore_moves_the_outliers_and_saves_only_when_told(page, workspace):
    page.get_by_role("link", name="Explore", exact=True).click()
    before = page.locator("#outlier-count").inner_text()
    page.get_by_label("Threshold").fill("1.1")
    page.keyboard.press("Enter")
    expect(page.locator("#outlier-count")).not_to_have_text(before)
    settled(page)
    assert workspace.settings.threshold == 2
    page.get_by_role("button", name="Save this choice").click()
    expect(page.get_by_text("The choice is saved")).to_be_visible()
    assert workspace.settings.threshold == 1.1


def test_accesses_are_paged_and_narrowed(page):
    page.goto("/routine/?id=Orders")
    page.get_by_role("button", name="Older").click()
    expect(page.locator("#accesses .pager")).to_contain_text("26")
    page.get_by_label("From").fill("2031-01-01")
    expect(page.get_by_text("No accesses in this period")).to_be_visible()


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (768, "dark")])
def test_every_page_draws_within_the_window(open_page, width, scheme):
    page = open_page("admin", viewport={"width": width, "height": 900}, color_scheme=scheme)
    urls = [
        link.get_attribute("href") for link in page.get_by_role("navigation", name="Main").get_by_role("link").all()
    ]
    urls += [f"/{kind}/{part}?{urlencode({'id': ODD})}" for kind in ("user", "routine") for part in ("", "graph/")]
    urls += ["/alerts/1/", f"/look/?{urlencode({'user': ODD, 'patient': ODD, 'day': ODD_DAY})}", "/spot-checks/"]
    for url in [*urls, "/data/set-aside/", "/me/", "/reference/"]:
        assert page.goto(url).ok
        settled(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, url


def test_a_lapsed_session_takes_the_queue_off_the_screen(page):
    page.context.clear_cookies()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_verdict_buttons_text_is_centred(page):
    for button in page.locator("button[value=proper]").all()[:4]:
        button.evaluate("button => button.textContent = 'HHH'")  # capitals run from the cap line to the baseline
        above, below = page.evaluate(_SPACE_AROUND_THE_TEXT, list(button.screenshot()))
        assert above > 0
        assert abs(above - below) <= 1
