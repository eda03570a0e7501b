"""The HTML page, in both Chromium and Firefox."""

import pytest
from msgspec.structs import replace
from review.chain import alter, load
from support.lean_jobs import LIBRARY_MIB, write_lean_job
from support.projects import GUARD, MIB, Project, heavy

import importweight
from importweight.graph.projection import Question, project
from importweight.model.machine import PagingFile
from importweight.model.trace import Doubt, Entry
from importweight.wording import format_size

# A browser is slow to drive. test_awkward_text.py opens one page in the default run.
pytestmark = pytest.mark.slow

RANKS = 3
ON_WINDOWS = ("--metric", "commit", "--ranks", RANKS)


@pytest.fixture
def visit(saved, tab):
    def write_and_open(*options, source="new.json", output="report.html"):
        result = saved.run("graph", source, "-o", output, *options)
        assert result.status == 0, result.err
        tab.open(saved.root / output)
        return tab

    return write_and_open


def bar(name):
    return f"#icicle button[title^='{name}:']"


def in_doubt(trace):
    entries = tuple(replace(each, guessed=True) for each in trace.entries)
    return replace(trace, entries=entries, doubts=(Doubt("unfollowed", "train.py", 9),))


def as_on_windows(saved, limit, reserve=0):
    """The same worker, on a Windows where `limit` can be reserved and the paging file can grow."""

    def change(trace):
        paging = PagingFile("custom", MIB, MIB + reserve)
        machine = replace(
            trace.machine, commit_bytes=limit, paging_file=paging, available_source="ram"
        )
        worker = replace(trace.worker, commit_bytes=trace.worker.size(trace.machine.metric))
        return replace(trace, platform="win32", machine=machine, worker=worker)

    alter(saved, change)


def test_the_plan_and_the_worker_count_give_pythons_figures(saved, visit):
    tab, report = visit("--limit", "1GiB"), importweight.analyze(load(saved), limit="1GiB")
    tab.click("#tick-plan")
    assert tab.figure("#worker") == report.plan.worker.size(report.metric)
    most, refusal = report.plan.max_workers, "Give a whole number of workers, from 0 up."
    for typed, words in ((most, "Fits."), (most + 1, "Does not fit."), (-1, refusal)):
        tab.fill("#workers", str(typed))
        assert tab.text("#fit") == words
    assert tab.each("#icicle button", "getComputedStyle(it).position")[0] == "absolute"


def test_a_best_case_over_the_limit_does_not_fit(saved, visit):
    alter(saved, in_doubt)
    tab = visit("--limit", "400MiB", "--workers", "8")
    assert tab.text("#fit") == "Does not fit."
    tab.click("#tick-plan")
    assert tab.text("#fit") == "Fits in the best case."
    assert tab.each("#outcome", "it.className") == ["card unknown"]
    most = importweight.analyze(load(saved), limit="400MiB").plan.max_workers
    assert f"At best there is room for {most} workers" in tab.text("#room")
    tab.fill("#workers", "64")
    assert tab.text("#fit") == "Does not fit, even in the best case."
    assert tab.each("#outcome", "it.className") == ["card exceeds"]


def test_a_best_case_on_windows_with_several_ranks(saved, visit):
    alter(saved, in_doubt)
    as_on_windows(saved, limit=600 * MIB, reserve=300 * MIB)
    tab = visit(*ON_WINDOWS)
    tab.click("#tick-plan")
    planned = importweight.analyze(load(saved), metric="commit").plan.worker
    words = {}
    for workers in (2, 12, 40):
        tab.fill("#workers", str(workers))
        expected = project(load(saved), Question(workers, RANKS, metric="commit"), planned)
        assert tab.figure("#total") == expected.total_bytes
        assert "600 MiB more can be reserved" in tab.text("#outcome")
        assert f"room for {expected.max_workers} workers a rank" in tab.text("#room")
        words[expected.verdict] = f"{tab.text('#fit')} {tab.text('#reserve')}".strip()
    assert words == {
        "fits": "Fits in the best case.",
        "tight": "Tight, even in the best case. "
        "They fit only if the paging file grows, which can fail.",
        "exceeds": "Does not fit, even in the best case.",
    }


def test_more_workers_than_a_pool_on_windows_allows_are_no_plain_fit(saved, visit):
    as_on_windows(saved, limit=100_000 * MIB)
    pool = Entry("concurrent.futures.process", role="runtime")
    alter(saved, lambda trace: replace(trace, entries=(*trace.entries, pool)))
    tab = visit(*ON_WINDOWS, "--workers", "62")
    assert tab.text("#room") == "But pools on Windows allow only 61."
    tab.fill("#workers", "61")
    assert tab.each("#outcome", "it.className") == ["card fits"]


def test_no_count_fits_where_the_parent_is_over_its_ulimit(saved, visit):
    def limit_processes(trace):
        return replace(trace, machine=replace(trace.machine, process_limit_bytes=MIB))

    alter(saved, limit_processes)
    tab = visit("--workers", "1")
    assert tab.text("#fit") == "Does not fit."
    assert "ulimit" in tab.text("#room")


@pytest.mark.parametrize("on_windows", [False, True], ids=["private", "Windows and ranks"])
def test_the_total_can_be_worked_out_from_the_card(saved, visit, on_windows):
    alter(saved, lambda trace: replace(trace, shared_bytes=70 * MIB))
    if on_windows:
        as_on_windows(saved, limit=600 * MIB)
    tab = visit(*(ON_WINDOWS if on_windows else ("--metric", "private")), "--workers", "5")
    assert tab.text("#sum") in tab.text("#verdict")
    tab.click("#tick-plan")
    tab.fill("#workers", "7")
    each, parent = tab.figure("#each"), tab.figure("#parent")
    assert each == tab.figure("#worker") < parent - 40 * MIB
    if on_windows:  # Windows charges no process for the pages of a library's code.
        total = RANKS * 7 * each + RANKS * parent
        words = (
            f"21 × {format_size(each)} for the workers and 3 × {format_size(parent)} for the ranks"
        )
    else:
        total = 7 * each + parent + 70 * MIB
        words = (
            f"7 × {format_size(each)} for the workers, {format_size(parent)} for the parent and "
            "70 MiB shared"
        )
    assert tab.figure("#total") == total
    assert tab.text("#sum") == f"That is {words}."


def tick_everything(tab):
    for at, is_disabled in enumerate(tab.each("#choices input", "it.disabled"), 1):
        if not is_disabled:
            tab.click(f"#choices tbody tr:nth-child({at}) input")


def needed_places(tab):
    return tab.texts("#choices tr:has(:disabled) b")


def test_no_ticks_take_a_worker_below_its_floor(saved, visit):
    """No code names the plugin, and yet the Dataset reads its files through it."""
    data = "import plugin\nclass Clips:\n    def __getitem__(self, at): return at\n"
    script = f"from data import Clips\nimport trainer\n{GUARD}"
    saved.write(train=script, data=data, plugin=heavy(12), trainer=heavy(20))
    tab = visit("--entry", "data:Clips", "--save", "job.json", source="train.py")
    report = importweight.analyze(load(saved, "job.json"))
    tick_everything(tab)
    assert tab.figure("#worker") == pytest.approx(report.floor.size(report.metric), abs=MIB / 2)
    assert {"train.py:1", "data.py:1"} <= set(needed_places(tab))
    assert set(tab.texts("#choices tr:has(:disabled) data")) == {"0 MiB"}


def test_what_a_dataset_in_the_script_reads_is_not_credited(saved, visit):
    script = """
        import trainer
        TABLE = b"x" * (12 << 20)
        UNREAD = b"x" * (9 << 20)
        class Clips:
            def __getitem__(self, at): return TABLE[at]
        if __name__ == "__main__":
            print(trainer, len(UNREAD))
    """
    saved.write(train=script, trainer=heavy(20))
    tab = visit("--entry", "train:Clips", source="train.py")
    whole = tab.figure("#worker")
    tick_everything(tab)
    assert (whole - tab.figure("#worker")) / MIB == pytest.approx(29, abs=1.5)
    assert needed_places(tab) == ["train.py:2"]


def test_a_step_of_the_trail_shows_its_own_details(visit):
    tab = visit()
    tab.click(bar("giant"))
    step = tab.texts("#trail button").index("metrics") + 1
    tab.click(f"#trail button:nth-child({step})")
    assert tab.text("#trail button:last-child") == "metrics"
    assert tab.text("#pointed").startswith("metrics:")


def test_a_package_shows_its_own_details_in_the_tree(visit):
    tab = visit()
    tab.click(bar("giant"))
    tab.fill("#search", "bridge")
    tab.click("#packages tbody button")
    assert tab.text("#pointed").startswith("bridge:")


@pytest.mark.parametrize("times", [1, 2])
def test_a_double_click_zooms_once(visit, times):
    tab = visit()
    tab.click_at(*tab.middle(bar("trainer")), times)
    assert tab.text("#trail button:last-child") == "trainer"
    assert tab.text("#pointed").startswith("trainer:")
    tab.press("Escape")
    assert tab.text("#trail button:last-child") == "train.py"


def test_search_ranks_exact_matches_and_own_files_and_shows_what_matched(saved, visit):
    libraries = {
        "giant/__init__.py": "import giant.data_kit_io\n" + heavy(20),
        "giant/data_kit_io.py": "",
        "dk/__init__.py": heavy(9),
        "data_kit_extras-1.0.dist-info/METADATA": "Name: data-kit-extras\nVersion: 1.0\n",
        "data_kit_extras-1.0.dist-info/RECORD": "dk/__init__.py,,\n",
        "data_kit_extras-1.0.dist-info/top_level.txt": "dk\n",
        "data_kit.py": "",
    }
    folder = Project(saved.root.parent / "libraries").write(libraries).root
    script = (
        f"import sys\nsys.path.append({str(folder)!r})\nimport giant, dk, data_kit, my_data_kit"
    )
    saved.write(train=script + GUARD, my_data_kit="")
    tab = visit(source="train.py")
    for typed in ("data_kit", "Data-Kit"):
        tab.fill("#search", typed)
        assert tab.texts("#packages tbody button") == ["data_kit", "my_data_kit", "dk", "giant"]
        assert tab.texts("#packages mark") == ["data_kit", "data_kit", "data-kit", "data_kit"]
        assert tab.texts("#packages td:first-child")[2:] == [
            "dk data-kit-extras 1.0",
            "giant module giant.data_kit_io",
        ]
    tab.fill("#search", "my-data-kit.py:1")
    assert tab.texts("#packages td:first-child") == ["my_data_kit your code file my_data_kit.py"]


def test_a_chain_names_all_the_lines_that_must_go(saved, visit):
    tab = visit()
    tab.fill("#search", "toolkit")
    assert tab.text("#packages .removal") == (
        "To be rid of it, train.py:4 and train.py:5 must both go, "
        "or else metrics.py:1 and model.py:1 must both go."
    )
    why = saved.report("why", "toolkit", "new.json")
    assert [each["line"] for each in why["must_go_in_script"]["lines"]] == [4, 5]
    # One line leads to giant. Two lead to arrays, but without both the work still needs it.
    for package in ("giant", "arrays"):
        tab.fill("#search", package)
        assert tab.text("#packages .removal") == ""


def test_the_theme_agrees_with_its_control_after_back(visit):
    def is_dark():
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").partition(",")[0]) < 64

    tab = visit()
    tab.choose("#theme", "dark")
    assert is_dark()
    visit(output="other.html")
    assert not is_dark()
    tab.back()
    assert tab.each("#theme", "it.value") == ["dark"]
    assert is_dark()


IS_FOCUS_IN_SIGHT = """(() => {
  const { x, y, width, height } = document.activeElement.getBoundingClientRect();
  return document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
})()"""


def test_the_focus_never_hides_under_a_tables_header(visit):
    tab = visit()
    tab.click("#more")
    # The row above the focused one is then in the window, but under the header.
    tab.evaluate("scrollBy(0, document.activeElement.getBoundingClientRect().top - 40)")
    for _ in range(4):
        tab.press("Shift+Tab")
        assert tab.evaluate(IS_FOCUS_IN_SIGHT)


def test_code_in_a_message_is_shown_as_code_and_a_users_backticks_stay(saved, visit):
    statement = 'TABLE = "`<b>`" * (4 << 20)'
    saved.write(train=f"from data import work\n{GUARD}", data=f"{statement}\ndef work(): TABLE\n")
    tab = visit("--entry", "data:work", source="train.py")
    assert statement in tab.texts("#findings p code")
    assert "`" not in tab.text("body").replace(statement, "")

    saved.write(train=f"from data import work\n{GUARD}", data="import tables\ndef work(): pass\n")
    saved.write(tables=heavy(40))
    tab = visit("--entry", "data:work", source="train.py")
    assert "importweight lean" in tab.texts("#verdict code")
    assert "`" not in tab.text("body")


def test_a_project_with_lean_workers_is_shown_before_and_after(saved, visit, monkeypatch):
    write_lean_job(saved, monkeypatch)
    options = ("--workers", "4", "--ranks", RANKS, "--limit", "500MiB")
    tab = visit(*options, "--save", "lean.json", source="train.py")
    trace = load(saved, "lean.json")
    lean = project(trace, Question(4, RANKS, 500 * MIB))
    plain = project(trace, Question(4, RANKS, 500 * MIB), trace.plain_worker.cost)
    assert plain.worker_bytes - lean.worker_bytes > (LIBRARY_MIB - 5) * MIB

    def sizes(before, after):
        return " ".join(map(format_size, (before, after, before - after)))

    rows = tab.texts("#lean-job tbody tr")
    assert rows[0] == f"One worker {sizes(plain.worker_bytes, lean.worker_bytes)}"
    assert rows[2] == f"Total with 4 workers a rank {sizes(plain.total_bytes, lean.total_bytes)}"
    assert rows[3] == f"Workers that fit a rank {plain.max_workers} {lean.max_workers}"
    assert tab.texts("#lean-packages tbody tr") == ["tables 60 MiB 0 MiB 60 MiB"]
    assert tab.figure("#parent") == plain.worker_bytes
    assert tab.text("#fit") == "Fits."
    assert tab.text("#if-plain").endswith(f"{format_size(plain.total_bytes)}, which does not fit.")
    assert visit(output="other.html").texts("#lean") == []
