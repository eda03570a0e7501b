"""The `graph` command: its files, its ways to draw, and its refusals."""

import os
import shlex
import sys

import pytest
from review.chain import alter, cut_short, write_chain

NO_DOT = {"PATH": os.environ.get("SYSTEMROOT", "")}
NO_EXTRA = "import sys; sys.modules['pygraphviz'] = None; from importweight.cli import main; main()"
SIGNATURES = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}


@pytest.mark.parametrize(
    ("drawer", "form"), [("dot", "svg"), ("dot", "png"), ("dot", "pdf"), ("pygraphviz", "png")]
)
def test_draws(saved, request, drawer, form):
    request.getfixturevalue("graphviz") if drawer == "dot" else pytest.importorskip(drawer)
    result = saved.run(
        "graph", "new.json", "-o", f"a.{form}", env={} if drawer == "dot" else NO_DOT
    )
    assert (result.status, result.out) == (0, ""), result.err
    assert (saved.root / f"a.{form}").read_bytes().startswith(SIGNATURES[form])


@pytest.mark.slow
def test_without_graphviz_says_how_to_get_it_and_still_writes_text(saved):
    result = saved.python("-c", NO_EXTRA, "graph", "new.json", "-o", "a.svg", env=NO_DOT)
    assert result.status == 2
    assert "importweight[render]" in result.err
    for name in ("a.dot", "a.mmd", "a.html"):
        assert saved.python("-c", NO_EXTRA, "graph", "new.json", "-o", name, env=NO_DOT).status == 0
        assert "train.py:5" in saved.read(name)


def test_measures_a_script_and_draws_its_change(saved):
    write_chain(saved)
    result = saved.run("graph", "train.py", "--against", "old.json", "-o", "a.mmd", "--no-cache")
    assert result.status == 0, result.err
    assert "giant<br>gained, +40 MiB" in saved.read("a.mmd")


@pytest.mark.posix
def test_a_drawing_that_fails_half_way_leaves_the_old_file(saved):
    broken = "import sys; print('<svg'); sys.exit('out of memory')"
    saved.write({"a.svg": "before", "bin/dot": f"#!{sys.executable}\n{broken}\n"})
    (saved.root / "bin/dot").chmod(0o755)
    result = saved.run("graph", "new.json", "-o", "a.svg", env={"PATH": str(saved.root / "bin")})
    assert (result.status, saved.read("a.svg")) == (2, "before")
    assert "out of memory" in result.err


def test_an_incomplete_trace_is_drawn_with_status_3(saved):
    alter(saved, cut_short)
    result = saved.run("graph", "new.json", "-o", "a.dot")
    assert result.status == 3
    assert "Incomplete" in result.err
    assert "giant" in saved.read("a.dot")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o a.jpg", "End the name in one of .svg"),
        ("-o missing/a.dot", "there is no folder missing"),
        ("-o a.html --focus giant", "shape a picture"),
        ("-o a.dot --min-size 5", "has no unit"),
    ],
)
def test_refuses_a_wrong_call(saved, arguments, message):
    result = saved.run("graph", "new.json", *arguments.split())
    assert result.status == 2
    assert message in result.flat


@pytest.mark.parametrize(
    ("command", "damage", "message"),
    [
        ("graph bad.json -o a.dot", lambda text: text[: len(text) // 2], "a truncated trace"),
        ("why giant bad.json", lambda text: '{"name": "other"}', "not an importweight trace"),
        ("diff bad.json new.json", lambda t: t.replace('"version":', '"version":9', 1), "a newer"),
    ],
)
def test_says_what_is_wrong_with_a_trace(saved, command, damage, message):
    saved.write({"bad.json": damage(saved.read("new.json")), "a.dot": "before"})
    result = saved.run(*command.split())
    assert (result.status, result.out, saved.read("a.dot")) == (2, "", "before")
    assert f"bad.json is {message}" in result.err


def test_a_notebook_is_refused_with_the_command_that_runs_it(saved):
    result = saved.write({"my job.ipynb": "{}"}).run("graph", "my job.ipynb", "-o", "a.html")
    assert result.status == 2
    assert shlex.split(result.err.splitlines()[-1]) == [
        *("importweight", "run", "--start-method", "spawn", "--"),
        *("jupyter", "nbconvert", "--to", "notebook", "--execute", "--stdout", "my job.ipynb"),
    ]
