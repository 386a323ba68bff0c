"""Each screen in a real browser. The tests share a server, and each opens a table of its own."""

import re
import zipfile
from concurrent.futures import CancelledError
from functools import partial
from threading import Event

import numpy as np
import polars as pl
import pytest
from made_up_logs import tidy_log
from made_up_surveys import ticked
from playwright.sync_api import expect
from studio_server import awaited, served

import sortal
from sortal.explain.formatting import percent
from sortal.jobs.studio import exploration
from sortal.progress import announce

MARKUP = "<img src=x onerror=window.ran=1>"
SLOWEST = 240_000  # milliseconds; a first run compiles
expect.set_options(timeout=20_000)


def shoppers(rows=300):
    """Three far groups, and in row 7 an outlier. The id's first letter gives the group away."""
    rng = np.random.default_rng(0)
    group = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    spend = rng.normal(np.array([20, 60, 100])[group], 3).round(2)
    spend[6] = 9_000
    return pl.DataFrame(
        {
            "customer_id": [f"{'ABC'[own]}{row:05}X" for row, own in enumerate(group)],
            "spend": spend,
            "visits": rng.normal(np.array([10, 50, 25])[group], 2).round(1),
            "plan": np.array(["basic", MARKUP, "gold"])[group],
        }
    )


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with served(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="module")
def tab(browser, studio):
    context = browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    context.set_default_timeout(20_000)
    context.new_page().goto(studio[1].address)
    return context.pages[0]


@pytest.fixture
def page(tab, studio):
    """An error, a request to anywhere else, or markup that ran fails the test."""
    faults, home = [], f"http://127.0.0.1:{studio[1].port}/"
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda said: said.type == "error" and faults.append(said.text),
        "request": lambda it: it.url.startswith((home, "data:")) or faults.append(it.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    # htmx logs an error when a click cuts short the request for progress.
    assert not [own for own in faults if not re.match("htmx:(sendAbort|afterRequest)", str(own))]
    assert not tab.locator("img").count()


def settle(page):
    page.wait_for_function(
        "() => !document.querySelector('.htmx-request, #progress')", timeout=SLOWEST
    )


def press(place, name, at=0):
    """Click a button or a link, and wait for what it does."""
    place.locator("button, a").get_by_text(name, exact=True).nth(at).dispatch_event("click")
    settle(getattr(place, "page", place))


def upload(page, name, content):
    page.locator(".brand").dispatch_event("click")
    settle(page)
    text = content if isinstance(content, str) else content.write_csv()
    page.set_input_files(
        "[type=file]", {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    )
    page.wait_for_selector("#app:not([data-screen=start])")
    settle(page)


def choose(page, label, value):
    page.get_by_label(label).select_option(value)
    settle(page)


def names(page):
    return [" ".join(text.split()) for text in page.locator(".card > h3").all_inner_texts()]


def rename(page, id, name):
    press(page.get_by_label(f"Segment {id}", exact=True), "Rename")
    page.fill("dialog[open] [name=name]", name)
    page.keyboard.press("Enter")
    settle(page)


def downloaded(page, label, folder):
    with page.expect_download() as waiting:
        page.get_by_label(label).dispatch_event("click")
    waiting.value.save_as(file := folder / waiting.value.suggested_filename)
    return file


def test_it_starts_with_the_demo_and_hides_its_token(page, studio):
    page.goto(studio[1].address)
    expect(page).to_have_url(re.compile(r"/the-path/\w+$"))
    page.locator(".brand").dispatch_event("click")
    settle(page)
    press(page, "Try a made-up shop")
    expect(page.locator("h1")).to_have_text("5,000 customers, 11 columns")
    page.reload()
    expect(page.get_by_label("Role of churned")).to_have_value("outcome")


def test_kinds_and_roles_change_and_a_wrong_one_is_refused(page, studio):
    upload(page, "roles.csv", shoppers())
    expect(page.locator("tr", has_text="plan")).to_contain_text(MARKUP[:15])
    choose(page, "Role of plan", "ignore")
    choose(page, "Role of visits", "describe")
    expect(page.locator(".heading")).to_contain_text("1 will form the segments")
    choose(page, "Kind of customer_id", "text")
    kept = {"ignore": ["plan"], "weight": {"visits": 0}, "kind": {"customer_id": "text"}}
    assert studio[0].work.plan.options == kept
    choose(page, "Kind of plan", "date")
    expect(page.get_by_role("alert")).to_contain_text("cannot be read as dates")
    expect(page.get_by_label("Kind of plan")).to_have_value("category")
    assert studio[0].work.plan.options == kept


def test_a_doubt_is_a_question_and_a_log_is_offered_by_customer(page):
    day = pl.date(2024, pl.col("order_id") % 12 + 1, pl.col("order_id") % 11 + 1)
    upload(page, "log.csv", tidy_log().with_columns(date=day.dt.strftime("%d/%m/%Y")))
    expect(page.locator("h1")).to_have_text("One question first")
    press(page, "Dates: day-first")
    press(page, "One row for each customer")
    expect(page.locator("h1")).to_contain_text(f"{tidy_log()['customer'].n_unique()} customers")
    expect(page.locator(".fact")).to_contain_text("to 2024-12-11")
    page.get_by_label("Last day").fill("2024-06-30")
    page.keyboard.press("Tab")
    expect(page.locator(".fact")).to_contain_text("to 2024-06-30")


def test_a_survey_gets_its_own_settings_and_lists_a_question_once(page, studio):
    cells, _, group = ticked()
    upload(
        page, "survey.csv", shoppers().select("visits", media=pl.Series(cells), weight=0.5 + group)
    )
    expect(page.locator("h1")).to_contain_text("3 columns")
    expect(page.get_by_label("Kind of media")).to_have_value("choices")
    choose(page, "Sampling weight", "weight")
    words = {"name": "w.csv", "mimeType": "text/csv", "buffer": b"column,label\nvisits,Trips\n"}
    page.get_by_label("Dictionary").set_input_files(words)
    expect(page.locator("tr", has_text="visits")).to_contain_text("Trips")
    choose(page, "Role of media", "describe")
    expect(page.get_by_label("Role of media")).to_have_value("describe")
    work = studio[0].work
    summary = awaited(work.stage, work.plan.with_options(k=2, method="kmeans")).result.summary
    assert [own["name"] for own in summary["columns"] if own["used"]] == ["visits"]
    assert summary["row_weight"]["column"] == "weight"
    assert "trips" in summary["segments"][0]["sentence"].lower()


def test_a_search_shows_its_progress_and_can_be_cancelled(page, monkeypatch):
    stopped = Event()

    def endless(*_):
        try:
            while not stopped.wait(0.01):
                announce("Counting sheep", 0.25)
        except CancelledError:
            stopped.set()
            raise

    upload(page, "slow.csv", shoppers())
    monkeypatch.setattr(exploration, "search_for", endless)
    page.get_by_text("Find segments").click()
    expect(page.locator("h1")).to_have_text("Counting sheep…")
    expect(page.locator("progress")).to_have_attribute("value", "0.25")
    page.get_by_text("Cancel").click()
    expect(page.locator("h1")).to_have_text("Cancelled")
    assert stopped.wait(20)


@pytest.fixture
def segments(page, studio):
    """The search is shared, and an earlier test's edits are undone."""
    upload(page, "shoppers.csv", shoppers())
    work = studio[0].work
    work.travel(-work.workspace.state["at"])
    press(page, "Segments")
    return page


def test_the_map_the_profile_and_the_rows_are_linked(segments):
    page, ids = segments, shoppers()["customer_id"]
    assert len(names(page)) == 3
    press(page.get_by_label("Segment 2", exact=True), "Rows")
    expect(page.locator("#selection h3")).to_contain_text(names(page)[1][2:])
    assert page.locator("#profile tbody tr").first.locator(".faded").count() == 2
    rows = [text.split() for text in page.locator(".members tbody tr").all_inner_texts()]
    assert len(rows) == 50
    assert all(ids[int(row) - 1] == id and id[0] == "B" for row, _, id, *_ in rows)

    page.evaluate(
        "scrollTo(0, scrollY + document.querySelector('#map').getBoundingClientRect().y - 200)"
    )
    corners = page.evaluate("""() => {
        const boxes = [...document.querySelectorAll('#map .trace')[2].querySelectorAll('.point')]
            .map(dot => dot.getBoundingClientRect());
        return ['x', 'y']
            .map(axis => boxes.map(box => box[axis] + box.width / 2).sort((a, b) => a - b))
            .map(places => [places[5] - 10, places.at(-6) + 10]);
    }""")
    (left, right), (top, bottom) = corners
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in (right, top), (right, bottom), (left, bottom):
        page.mouse.move(*corner, steps=3)
        page.wait_for_timeout(120)  # Plotly looks at a lasso at most every 100 ms
    page.mouse.up()
    expect(page.locator("#selection h3")).to_contain_text("dots selected")
    expect(page.locator("#selection .box")).to_contain_text("Plan: gold")
    assert {text.split()[2][0] for text in page.locator(".members tbody tr").all_inner_texts()} == {
        "C"
    }


def test_edits_undo_and_a_stale_tab_changes_nothing(segments, studio):
    page, before = segments, names(segments)
    other = page.context.new_page()
    other.goto(page.url)
    rename(page, 1, MARKUP)
    assert names(page) == [f"1 {MARKUP}", *before[1:]]
    press(other, "Split")
    expect(other.get_by_role("alert")).to_contain_text("Another tab")
    assert names(other) == names(page)
    other.close()
    rename(page, 2, MARKUP)
    expect(page.get_by_role("alert")).to_contain_text("no two the same")
    press(page, "Split", 1)
    assert len(names(page)) == 4
    for id in (3, 4):
        page.locator(f".card [type=checkbox][value='{id}']").dispatch_event("click")
    press(page, "Merge ticked")
    assert " + " in names(page)[2] or "Segments 3 and 4" in names(page)[2]
    for _ in range(3):
        press(page, "Undo")
    assert names(page) == before


def test_another_answer_is_compared_and_taken_and_k_is_changed(segments, studio):
    page = segments
    other = page.get_by_label("Answer B")
    k = int(re.search(r"(\d+) segments", other.inner_text())[1])
    press(other, "Compare")
    expect(page.locator("#flow .sankey-node")).to_have_count(3 + k, timeout=SLOWEST)
    press(other, "Use this")
    assert len(names(page)) == k
    page.fill("[name=k]", "2")
    press(page, "Search again")
    assert len(names(page)) == 2
    choose(page, "Method", "dbscan")
    press(page, "Search again")
    assert studio[0].work.plan.options == {"method": "dbscan"}
    expect(page.locator("[name=k]")).to_have_count(0)
    press(page, "Let sortal choose")
    assert len(names(page)) == 3


def test_what_is_taken_away_has_the_edits(segments, tmp_path):
    page = segments
    rename(page, 3, "Whales")
    press(page, "Take away")
    rows = pl.read_csv(downloaded(page, "Rows: CSV", tmp_path))
    whales = rows.filter(segment_name="Whales")["customer_id"].str.head(1)
    assert (len(rows), whales.mode().item()) == (300, "C")
    model = sortal.load(downloaded(page, "Model: Model file", tmp_path))
    assert model.fitted.segments[2].name == "Whales"
    assert "Whales" in downloaded(page, "To share: Report", tmp_path).read_text("utf-8")
    for label in ("To share: Deck", "To share: Workbook"):
        with zipfile.ZipFile(downloaded(page, label, tmp_path)) as packed:
            assert any(b"Whales" in packed.read(name) for name in packed.namelist())
    press(page, "Write the SQL")
    expect(page.get_by_label("SQL", exact=True)).to_contain_text("'Whales'")
    expect(page.get_by_label("Commands for the segments")).to_contain_text("--rename 3=Whales")


def test_outliers_are_paged_through_and_marked(page, studio):
    upload(page, "shoppers.csv", shoppers())
    press(page, "Outliers")
    first = page.locator(".suspect").first
    expect(first).to_contain_text(re.compile(r"Row 7\b.*spend 9,?000", re.S))
    expect(first.locator(".named dt").first).to_have_text("spend")
    press(first, "Right")
    press(page, "Next")
    row = int(page.locator(".suspect").first.get_attribute("aria-label").split()[1])
    press(page, "Wrong")
    expect(page.locator(".pager")).to_contain_text("Rows 11 to")
    expect(page.locator("#tally")).to_contain_text("1 of 2")
    marks = pl.read_csv(studio[0].work.workspace.folder / "outlier-marks.csv")
    assert marks.select("row", "mark").rows() == [(6, "right"), (row - 1, "wrong")]


@pytest.mark.parametrize(
    ("classes", "typed", "cell"),
    [([], "-2.5", "-2.5"), (["=size+1", *map("kind {}".format, range(40))], "SIZE", "'=size+1")],
    ids=["number", "one of many"],
)
def test_a_number_or_one_of_many_labels_is_typed(page, studio, classes, typed, cell):
    upload(page, "shoppers.csv", shoppers())
    page.goto(page.url.replace("data", "label?setup=1"))
    page.fill("[name=target]", target := f"typed{len(classes)}")
    page.get_by_label("One of a list").check()
    page.fill("[name=classes]", "\n".join(classes))
    page.get_by_label("One of a list" if classes else "A number").check()
    page.locator("form .primary").click()
    expect(page.get_by_label(target)).to_be_focused(timeout=SLOWEST)
    page.keyboard.type(f"{typed}\n")
    expect(page.locator("#count")).to_have_text("1 label")
    file = studio[0].work.workspace.folder / f"labels-{target}.csv"
    assert pl.read_csv(file, infer_schema=False)[target].drop_nulls().to_list() == [cell]


def test_rows_are_labelled_by_keyboard_into_a_sheet_that_learn_reads(page, studio, monkeypatch):
    learn = partial(sortal.learn, model="centroid")  # choosing among all takes seconds
    monkeypatch.setattr("sortal.jobs.studio.labelling.learn", learn)
    upload(page, "labelled.csv", shoppers())
    press(page, "Label")
    page.fill("[name=target]", "tier")
    page.fill("[name=classes]", "A\nB\nC")
    press(page, "Start labelling")

    def key(name):
        page.keyboard.press(name)
        settle(page)

    def shown():
        return re.search(r"([ABC])\d{5}X", page.inner_text("#offer"))

    first = shown()[0]
    key("s")
    assert shown()[0] != first
    key("z")
    assert shown()[0] == first
    for _ in range(4):
        key(str("ABC".index(shown()[1]) + 1))
    desk, ids = studio[0], shoppers()["customer_id"]
    file = desk.work.workspace.folder / "labels-tier.csv"
    sheet = pl.read_csv(file).drop_nulls("tier")
    assert len(sheet) == 4
    assert sheet["tier"].equals(sheet["customer_id"].str.head(1))
    expect(page.locator("#accuracy")).to_contain_text("Not known yet")

    while len(desk.labelling.labels) < 60:  # two batches, the rest of them without the browser
        row = awaited(desk.labelling.next_offer)["row"]
        desk.labelling.answer("tier", row, ids[row][0])
    awaited(desk.labelling.next_offer)
    key("1")
    expect(page.get_by_role("alert")).to_contain_text("answered in another tab")
    expect(page.locator("#accuracy")).to_contain_text(
        "24 random rows, and a fit to 60", timeout=SLOWEST
    )
    learnt = learn(desk.work.workspace.data, target="tier", labels=file).summary
    assert (learnt["tested_on"], learnt["n_tested"]) == ("audit", 24)
    expect(page.locator("#accuracy .big")).to_have_text(percent(learnt["figures"]["accuracy"]))
