"""The report's floor and its estimate for `lean` agree with the plan, and with real workers."""

import pytest
from msgspec.structs import replace
from support.lean_programs import JOB, install, library
from support.projects import MIB, mib

import importweight
from importweight.model.cost import Cost
from importweight.model.trace import ThreadPool

SCRIPT = """
    import multiprocessing

    import big
    import charts
    {more}

    def load(index):
        return {result}

    if __name__ == "__main__":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.map(load, range(4), 1), big.size())
"""
# No import can be skipped in a package that loads its parts by a call.
EAGER = {
    "kit/__init__.py": "import importlib\nfor n in 'ab':\n    importlib.import_module('kit.' + n)\n",
    "kit/a.py": "def one():\n    return 1\n",
    "kit/b.py": library("b", 80),
}


def test_work_that_is_defined_in_the_script_does_not_need_all_its_imports(project, monkeypatch):
    install(project, monkeypatch)
    report = project.write(train=SCRIPT.format(more="", result="charts.size()")).report()
    assert mib(report, report["floor"]) == pytest.approx(
        mib(report, report["plan"]["worker"]), abs=1
    )
    assert [part["package"] for part in report["floor_parts"]][-1] == "charts"
    assert sum(mib(report, part["holds"]) for part in report["floor_parts"]) < 30


def test_no_figure_is_promised_for_the_inside_of_a_library(project, monkeypatch):
    install(project, monkeypatch, **EAGER)
    project.write(train=SCRIPT.format(more="from kit.a import one", result="one()"))
    plan = project.report()["plan"]
    assert (plan["lean_worker"], plan["lean_library"]) == (None, "kit")


def test_the_estimate_for_the_users_files_is_what_lean_reaches(project, monkeypatch):
    install(project, monkeypatch)
    data = "import big\n\ndef plot():\n    return big.size()\n\ndef one():\n    return 1\n"
    project.write(data=data, train=SCRIPT.format(more="import data", result="data.one()"))
    report, tried = project.report(), project.report("lean", *JOB)
    estimate = mib(report, report["plan"]["lean_worker"])
    assert estimate == pytest.approx(mib(tried, tried["after"]), abs=3)
    assert "With `importweight lean --write`" in project.run("init", "train.py").flat


@pytest.mark.parametrize(("dll", "saving"), [("libopenblas.dll", 15 * 35), ("arrow.dll", None)])
def test_threads_count_where_commit_does(project, monkeypatch, dll, saving):
    install(project, monkeypatch)
    trace = project.write(train=SCRIPT.format(more="", result="big.size()")).measure()
    at = next(at for at, module in enumerate(trace.modules) if module.name == "big")
    buffers, modules = Cost(0, 15 * 35 * MIB, 0.0), list(trace.modules)
    modules[at] = replace(modules[at], own=modules[at].own + buffers)
    pools = (ThreadPool(at, 15, (dll,)),)
    trace = replace(
        trace, modules=tuple(modules), worker=trace.worker + buffers, thread_pools=pools
    )
    plan = importweight.analyze(trace, metric="commit").plan
    saved = plan.lean_worker and (plan.worker - plan.lean_worker).size("commit") / MIB
    assert saved == (saving and pytest.approx(saving, abs=2))
    assert importweight.analyze(trace, metric="private").plan.lean_worker is None
