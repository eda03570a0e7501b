"""The HTML page, in Chromium. What must also hold in Firefox is in test_page_in_both.py."""

import itertools

import pytest
from msgspec.structs import replace
from review.chain import alter, cut_short, load
from support.projects import GUARD, MIB, Project, heavy

import importweight
from importweight.graph.graph import Graph
from importweight.graph.projection import Question, project
from importweight.model.machine import PagingFile
from importweight.model.trace import Entry

# A browser is slow to drive. test_awkward_text.py opens one page in the default run.
pytestmark = pytest.mark.slow


@pytest.fixture
def visit(saved, open_page):
    def write_and_open(*options, source="new.json", status=0):
        result = saved.run("graph", source, "-o", "report.html", *options)
        assert result.status == status, result.err
        return open_page(saved.root / "report.html")

    return write_and_open


def figure(page, selector):
    return int(page.get_attribute(selector, "value"))


def row(page, place):
    return page.locator("#choices tbody tr", has_text=place)


def bars(page):
    return [text.split()[0] for text in page.locator("#icicle button").all_inner_texts()]


def bar(page, name):
    return page.locator(f"#icicle button[title^='{name}:']")


def with_libraries(saved, files, script):
    libraries = Project(saved.root.parent / "libraries").write(files).root
    saved.write(train=f"import sys\nsys.path.append({str(libraries)!r})\n{script}{GUARD}")


def write_many_lines(saved, folder="parts"):
    """Fourteen lines of 2 MiB each, in a module that the plan skips, and two that load nothing."""
    names = [f"part{number}" for number in range(14)]
    saved.write({f"{name}.py": heavy(2) for name in names})
    imports = "".join(f"import {name}\n" for name in ["os", "sys", *names])
    saved.write({f"{folder}/every.py": f"{imports}def work():\n    return {', '.join(names)}\n"})
    saved.write(train=f"from {folder}.every import work\n{GUARD}", job="work = print")
    return ["--entry", "job:work"]


def test_every_set_of_ticks_costs_what_python_says(saved, visit):
    page, trace = visit(), load(saved)
    graph, metric = Graph(trace), trace.machine.metric
    places = [("train.py", 4), ("train.py", 5), ("metrics.py", 1)]
    figures = set()
    for ticks in itertools.product([False, True], repeat=len(places)):
        for (file, line), tick in zip(places, ticks, strict=True):
            row(page, f"{file}:{line}").locator("input").set_checked(tick, force=True)
        closed = {graph.lines[place].node for place in itertools.compress(places, ticks)}
        assert figure(page, "#worker") == graph.cost_with(graph.reach(closed=closed)).size(metric)
        figures.add(round((trace.worker.size(metric) - figure(page, "#worker")) / (4 * MIB)) * 4)
    assert figures == {0, 40, 44}


def test_a_line_shows_what_it_saves_given_the_others(saved, visit):
    page, report = visit(), importweight.analyze(load(saved))

    def saves():
        return int(row(page, "train.py:4").locator("data").get_attribute("value")) / MIB

    assert saves() < 1
    row(page, "train.py:5").locator("input").press("Space")
    assert saves() == pytest.approx(4, abs=1)
    assert row(page, "metrics.py:1").get_by_text("no longer runs").is_visible()
    assert "saved" in bar(page, "giant").get_attribute("class")
    assert "saved" not in bar(page, "arrays").get_attribute("class")
    page.click("#tick-plan")
    assert figure(page, "#worker") == report.plan.worker.size(report.metric)
    page.click("#tick-none")
    assert figure(page, "#worker") == report.worker.size(report.metric)


def test_the_plan_may_take_part_of_a_line_and_move_a_statement(saved, visit):
    script = """
        import base, extra
        TABLE = b"x" * (12 << 20)
        class Clips(base.Base):
            pass
        if __name__ == "__main__":
            print(extra, len(TABLE))
    """
    saved.write(train=script, base=heavy(6) + "class Base:\n    pass\n", extra=heavy(9))
    page = visit("--save", "both.json", "--entry", "train:Clips", source="train.py")
    report = importweight.analyze(load(saved, "both.json"))
    assert {edit.action for edit in report.plan.edits} == {"defer", "move"}
    page.click("#tick-plan")
    assert figure(page, "#worker") == report.plan.worker.size(report.metric)
    assert row(page, "only extra").locator("input").is_checked()
    assert "loads this for its work" in row(page, "only base").inner_text()


def test_the_worker_count_is_held_to_the_limit_as_python_does(saved, visit):
    page, trace = visit("--limit", "1GiB", "--ranks", "2", "--workers", "3"), load(saved)
    most = project(trace, Question(3, 2, 1024 * MIB)).max_workers
    for workers, verdict in ((most, "Fits."), (most + 1, "Does not fit.")):
        page.fill("#workers", str(workers))
        expected = project(trace, Question(workers, 2, 1024 * MIB))
        assert (figure(page, "#total"), page.inner_text("#fit")) == (expected.total_bytes, verdict)
        assert page.get_attribute("#room", "title") == f"Room for {most} workers a rank."
        assert page.inner_text("#room") == f"Room for {most} workers a rank."
    page.press("#slider", "ArrowLeft")
    assert (page.input_value("#workers"), page.inner_text("#fit")) == (str(most), "Fits.")
    page.fill("#workers", "1")
    assert ("not the limit" in page.inner_text("#room")) == (most > expected.cpus)


@pytest.mark.parametrize(
    ("metric", "means"), [("private", "by swapping"), ("commit", "if the paging file grows")]
)
def test_a_job_that_needs_the_reserve_is_tight(saved, visit, metric, means):
    limit = project(load(saved), Question(4, metric=metric)).total_bytes
    reserve = project(load(saved), Question(6, metric=metric)).total_bytes - limit
    changes = {"available_bytes": limit, "available_source": "ram", "swap_bytes": reserve}
    if metric == "commit":
        changes["commit_bytes"] = limit
        changes["paging_file"] = PagingFile("custom", MIB, MIB + reserve)
    alter(saved, lambda trace: replace(trace, machine=replace(trace.machine, **changes)))
    page = visit("--workers", "5", "--metric", metric)
    assert page.get_attribute("#verdict", "class") == "tight"
    verdicts = {4: "Fits.", 5: "Tight.", 6: "Tight.", 7: "Does not fit."}
    for workers, words in verdicts.items():
        page.fill("#workers", str(workers))
        expected = project(load(saved), Question(workers, metric=metric)).verdict
        assert page.inner_text("#fit") == words
        assert page.get_attribute("#outcome", "class") == f"card {expected}"
        assert (means in page.inner_text("#outcome")) == (words == "Tight.")


@pytest.mark.parametrize("short", [1, MIB // 10, 2 * MIB, 20 * MIB])
def test_a_near_miss_has_the_digits_that_show_it(saved, visit, short):
    total = project(load(saved), Question(24)).total_bytes
    page = visit("--workers", "24", "--limit", f"{total - short}B")
    need, limit = (
        page.inner_text(each).replace(",", "").split() for each in ("#total", "#against")
    )
    assert page.inner_text("#fit") == "Does not fit."
    assert need[1] == limit[1]
    assert float(need[0]) > float(limit[0])


def test_what_is_no_worker_count_gets_no_verdict(visit):
    page = visit("--limit", "100GiB")
    for typed in ("", "-3", "2.5", "1e30"):
        page.fill("#workers", typed)
        row(page, "train.py:5").locator("input").click()
        assert page.get_attribute("#outcome", "class") == "card unknown"
        assert page.inner_text("#outcome").endswith("Give a whole number of workers, from 0 up.")
        page.fill("#workers", "0")
        assert page.inner_text("#fit") == "Fits."
        assert page.is_visible("#total")


def test_the_list_counts_the_lines_that_it_does_not_show(saved, visit):
    page = visit(*write_many_lines(saved), source="train.py")
    shown = page.locator("#choices tbody tr:visible")
    assert (shown.count(), page.inner_text("#more-choices")) == (10, "Show 5 more lines")
    assert "leaves out 2 lines" in page.inner_text("#left-out")
    page.click("#more-choices")
    assert shown.count() == 15
    assert not page.is_visible("#more-choices")


def test_no_line_of_the_plan_is_folded_away(saved, visit):
    write_many_lines(saved)
    saved.write(train="".join(f"import part{n}\n" for n in range(14)) + GUARD, job="work = print")
    page = visit("--entry", "job:work", source="train.py")
    page.click("#tick-plan")
    assert page.locator("#choices input:checked:visible").count() == 14


# The places whose line number is not on one line of the screen with the colon before it.
BROKEN_PLACES = """() => {
  const broken = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    for (const found of walker.currentNode.data.matchAll(/\\.py:\\d+/g)) {
      const range = new Range();
      range.setStart(walker.currentNode, found.index);
      range.setEnd(walker.currentNode, found.index + found[0].length);
      if (range.getClientRects().length > 1) broken.push(walker.currentNode.data);
    }
  }
  return broken;
}"""


def test_a_phone_keeps_line_numbers_whole_and_the_result_in_sight(saved, visit):
    page = visit(*write_many_lines(saved, "a_folder_with_a_long_name"), source="train.py")
    page.click("#more-choices")
    page.click("#packages summary")
    for width in range(320, 400, 10):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate(BROKEN_PLACES) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width
    chain = page.locator("#packages ol").first.bounding_box()
    assert chain["x"] + chain["width"] <= 390
    for box in page.locator("#choices input").all():
        box.focus()
        ticked, result = box.bounding_box(), page.locator("#outcome").bounding_box()
        assert 0 <= ticked["y"] <= result["y"] - ticked["height"]
        assert result["y"] + result["height"] <= 701


def test_a_bar_names_the_line_that_brought_its_weight(saved, visit):
    files = {"kit/__init__.py": "", "kit/light.py": "", "kit/big.py": "import giant\n" + heavy(3)}
    with_libraries(saved, {**files, "giant.py": heavy(20)}, "import kit.light\nimport kit.big\n")
    page = visit(source="train.py")
    bar(page, "kit").click()
    assert "imported at train.py:4 (23 MiB) and 1 other line" in page.inner_text("#pointed")
    page.check("[name=detail][value=name]")
    assert bars(page) == ["kit.big", "giant"]


def test_the_tree_counts_and_marks_what_it_does_not_draw(saved, visit):
    files = {f"deep/level{n}.py": f"import deep.level{n + 1}" for n in range(15)}
    files.update({"deep/__init__.py": "", "deep/level15.py": heavy(9)})
    with_libraries(saved, files, "import deep.level0\n")
    page = visit(source="train.py")
    assert "below the last row" not in page.inner_text("#undrawn")
    page.check("[name=detail][value=name]")
    assert page.inner_text("#undrawn").startswith("4 more bars lie below the last row")
    assert "bars are too narrow to draw" in page.inner_text("#undrawn")
    page.click("#icicle .goes-on")
    assert bars(page) == [f"deep.level{n}" for n in range(11, 16)]
    assert page.inner_text("#undrawn") == ""


def test_the_tree_zooms_by_mouse_and_by_keyboard(visit):
    page = visit()
    whole = page.locator("#icicle").bounding_box()["width"]
    assert 0.4 < bar(page, "giant").bounding_box()["width"] / whole < 0.8
    bar(page, "bridge").click()
    assert bars(page) == ["bridge", "giant"]
    page.check("[name=detail][value=name]")
    assert bars(page) == ["bridge", "giant", "giant.ops"]
    assert bar(page, "giant.ops").bounding_box()["width"] / whole == pytest.approx(0.25, abs=0.02)
    for key in ("Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert "imported at bridge.py:3" in page.inner_text("#pointed")
    page.keyboard.press("Enter")
    assert bars(page)[0] == "giant"
    page.keyboard.press("Escape")
    assert bars(page)[0] == "bridge"
    page.locator("#trail button").first.click()
    assert "arrays" in bars(page)
    page.check("[name=measure][value=seconds]")
    assert bar(page, "train.py").inner_text().endswith(" s")


def test_search_finds_packages_distributions_and_modules(visit):
    page = visit()
    names = page.locator("#packages tbody button")
    assert names.first.inner_text() == "giant"
    for query, found in (("nothing here", []), ("GIANT-kit", ["giant"]), ("t.scores", ["toolkit"])):
        page.fill("#search", query)
        assert names.all_inner_texts() == found
    page.click("#packages summary")
    assert "toolkit.scores at metrics.py:1" in page.inner_text("#packages ol")
    names.first.click()
    assert bars(page) == ["toolkit", "bridge", "giant"]
    page.fill("#search", "")
    before = names.count()
    page.click("#more")
    assert names.count() > before


def test_search_finds_a_file_as_the_page_spells_it(saved, visit):
    saved.write({"tools/__init__.py": "", "tools/plots.py": "import wave\n"})
    saved.write(train="import tools.plots\nimport broken\n" + GUARD, broken="raise KeyError")
    page = visit(source="train.py", status=3)
    for query, found in (
        ("tools/plots.py", "tools.plots"),
        ("tools/plots.py:1", "tools.plots"),
        (".\\tools\\Plots.py", "tools.plots"),
        ("tools/__init__.py", "tools"),
        ("train.py:2", "train.py"),
        ("broken.py", "broken"),
        ("wave.py", "wave"),
    ):
        page.fill("#search", query)
        assert page.locator("#packages tbody button").all_inner_texts() == [found]


def test_follows_the_system_theme_unless_told_otherwise(visit):
    page = visit()

    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0]) < 64

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.select_option("#theme", label="Light")
    assert not is_dark()


def test_an_incomplete_page_never_says_fits(saved, visit):
    alter(saved, cut_short)
    page = visit("--limit", "100GiB", status=3)
    assert "Incomplete, at train.py:5" in page.inner_text("#verdict")
    assert page.inner_text("#fit") == "Unknown."


def test_a_script_without_imports_has_nothing_to_tick(saved, visit):
    saved.write(train=GUARD)
    assert visit(source="train.py").get_by_text("None of your lines leads").is_visible()


def test_workers_that_never_import_the_script_get_no_plan_and_no_ticks(saved, visit):
    with_joblib = Entry("joblib", role="runtime")
    alter(saved, lambda trace: replace(trace, entries=(*trace.entries, with_joblib)))
    page = visit()
    assert page.get_by_text("These workers do not import the script").is_visible()
    assert page.locator("#choices input").count() == 0
    assert "Let workers skip" not in page.inner_text("#verdict")
