"""One measured project that the tests share, and the browsers."""

import shutil

import pytest
from review.chain import write_chain
from review.firefox import start_firefox
from review.tabs import Chromium
from support.projects import Project


@pytest.fixture(scope="session")
def measured(tmp_path_factory):
    """The two traces of review.chain. Their sources are gone: a saved trace needs none."""
    folder = tmp_path_factory.mktemp("chain").resolve()
    project = Project(folder / "project")
    traces = {}
    for name, with_trainer in (("old.json", False), ("new.json", True)):
        write_chain(project, with_trainer)
        project.report("train.py", "--entry", "data:load", "--save", name)
        traces[name] = project.read(name).encode()
    shutil.rmtree(folder)
    return traces


@pytest.fixture
def saved(project, measured):
    """A folder with old.json and new.json."""
    return project.write(measured)


@pytest.fixture
def graphviz():
    if not shutil.which("dot"):
        pytest.skip("Graphviz's dot is not on PATH")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    with start_firefox(program, tmp_path_factory.mktemp("firefox") / "profile") as started:
        yield started


@pytest.fixture(params=["chromium", "firefox"])
def tab(request):
    """Each browser in turn."""
    if request.param == "firefox":
        return request.getfixturevalue("firefox")
    return Chromium(request.getfixturevalue("open_page"))


@pytest.fixture
def open_page(browser):
    """Opens a file. The test fails if the page logs an error or asks for anything else."""
    context = browser.new_context(offline=True)
    context.set_default_timeout(20_000)
    problems = []

    def visit(path):
        page = context.new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or problems.append(r.url))
        page.goto(path.as_uri())
        page.wait_for_selector("#packages tbody tr")
        return page

    yield visit
    context.close()
    assert problems == []
