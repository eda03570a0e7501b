"""The `why` command, with the lines that it names really taken out."""

import random
import sys

import pytest
from msgspec.structs import replace
from review.chain import alter, as_live, cut_short, load, write_chain
from support.projects import GUARD, heavy, mib

from importweight.graph.graph import Graph
from importweight.render.markdown import write_markdown
from importweight.render.views.why import why_blocks
from importweight.review.naming import short_path_of
from importweight.review.why import explain_module


def render_markdown(answer):
    return write_markdown(why_blocks(answer))


def explain(trace, name):
    return explain_module(Graph(trace), name, trace.machine.metric)


def places(removal):
    return [(each.file, each.line) for each in removal.lines]


def test_lists_every_line_with_its_chain(saved):
    answer = saved.report("why", "giant", "new.json")
    assert [(route["file"], route["line"]) for route in answer["routes"]] == [
        ("train.py", 5),
        ("trainer.py", 1),
        ("metrics.py", 1),
    ]
    assert [tuple(link.values()) for link in answer["routes"][1]["chain"]] == [
        ("metrics", "trainer.py", 1),
        ("toolkit.scores", "metrics.py", 1),
        ("bridge", "toolkit/scores.py", 2),
        ("giant", "bridge.py", 3),
    ]
    assert mib(answer, answer["must_go"]["saves"]) == pytest.approx(40, abs=1)


def test_text_names_the_lines_that_must_go_together(saved):
    result = saved.run("why", "toolkit", "new.json")
    assert "train.py:4 from model import build → model.py:1 → toolkit" in result.flat
    assert "model.py:1 and metrics.py:1 must both go. That saves 44 MiB" in result.flat
    assert "in the script alone, train.py:4 and train.py:5 must both go" in result.flat


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_the_lines_that_must_go_are_enough_and_each_is_needed(project, seed):
    chance = random.Random(seed)
    names = [f"part{number}" for number in range(6)]
    files = {f"{name}.py": chance.sample([*names, "big"], 2) for name in names}
    files["train.py"] = names[:3]
    files["part0.py"].append("big")

    def measure(without=()):
        for file, imports in files.items():
            lines = [
                "pass" if (file, line) in without else f"import {name}"
                for line, name in enumerate(imports, 1)
            ]
            project.write({file: "\n".join(lines) + GUARD})
        return project.write(big=heavy(2)).measure()

    def is_loaded(without):
        return any(module.name == "big" for module in measure(without).modules)

    lines = set(places(explain(measure(), "big").must_go))
    assert not is_loaded(lines)
    assert all(is_loaded(lines - {line}) for line in lines)


@pytest.mark.parametrize(
    ("trace", "name", "state", "words"),
    [
        ("new.json", "Giant_Kit", "loaded", "loads giant: 2 modules"),
        ("new.json", "metrics.py", "loaded", "trainer.py:1 must go"),
        ("new.json", "arrays", "loaded", "because its work needs it"),
        ("new.json", "sys", "loaded", "interpreter loads it before the script starts"),
        ("new.json", "gient", "absent", "Did you mean giant?"),
        ("new.json", "ops", "absent", "giant.ops"),
        ("new.json", "giant.ops.size", "absent", "Did you mean giant.ops?"),
        ("new.json", "tensorflow", "absent", "No loaded module has a similar name"),
        ("old.json", "trainer", "deferred", "only in a function or under the guard, in train.py"),
    ],
)
def test_answers_for_any_name(saved, trace, name, state, words):
    answer = explain(load(saved, trace), name)
    assert answer.state == state
    assert words in render_markdown(answer)


def test_tells_a_failed_import_from_a_missing_module(project):
    attempt = "try:\n    import {}\nexcept ImportError:\n    pass\n"
    script = attempt.format("broken") + attempt.format("nowhere") + GUARD
    trace = project.write(train=script, broken="raise ImportError").measure()
    assert "tries to import broken, and that fails" in render_markdown(explain(trace, "broken"))
    assert "nowhere, which is not installed" in render_markdown(explain(trace, "nowhere"))


def test_what_a_live_worker_imports_while_working_cannot_be_deferred(saved):
    trace = as_live(load(saved))
    assert "loads it while working" in render_markdown(explain(trace, "trainer"))
    answer = explain(trace, "giant")
    assert (answer.origin, len(answer.routes), answer.must_go_in_script) == ("work", 2, None)


def test_the_trace_of_a_real_job_gets_the_short_paths_of_a_replay(project):
    start = "    import multiprocessing\n    multiprocessing.Pool(1).apply(abs, [1])\n"
    write_chain(project).write(train=project.read("train.py") + start)
    options = ["--start-method", "spawn", "--save", "live.json"]
    result = project.run("run", *options, "--", sys.executable, "train.py")
    assert result.status == 0, result.err
    live, replay = (project.report("why", "giant.ops", each) for each in ("live.json", "train.py"))
    assert live["routes"] == replay["routes"]
    assert [link["file"] for link in live["chain"][-3:]] == [
        "toolkit/scores.py",
        "bridge.py",
        "giant/__init__.py",
    ]


@pytest.mark.parametrize(
    ("name", "file", "short"),
    [
        ("kit.kit", "/srv/kit/kit/kit.py", "kit/kit.py"),
        ("kit.io", "C:\\env\\kit\\io\\__init__.py", "kit/io/__init__.py"),
        (
            "kit._c",
            "/env/kit/_c.cpython-311-x86_64-linux-gnu.so",
            "kit/_c.cpython-311-x86_64-linux-gnu.so",
        ),
        ("alias", "/env/site-packages/kit/vendored.py", "kit/vendored.py"),
        ("alias", "/srv/plugin.py", "/srv/plugin.py"),
    ],
)
def test_a_path_is_shortened_without_a_search_path(saved, name, file, short):
    trace = replace(load(saved), search_path=())
    module = replace(trace.modules[0], name=name, file=file)
    assert short_path_of(trace, module) == short


def test_an_incomplete_trace_does_not_clear_a_module(saved):
    alter(saved, cut_short)
    result = saved.run("why", "tensorflow", "new.json")
    assert result.status == 3
    assert "had not loaded tensorflow when the measurement ended" in result.flat


def test_swapped_arguments_get_the_order(saved):
    result = saved.run("why", "new.json", "giant")
    assert result.status == 2
    assert "The module comes first" in result.err
