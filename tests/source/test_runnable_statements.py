"""An unguarded script's work is never run by default."""

import pytest
from support.projects import codes, heavy


@pytest.mark.parametrize(
    "harm",
    [
        "open('checkpoint', 'w').write('lost')",
        "Path('checkpoint').write_text('lost')",
        "Path('checkpoint').unlink()",
        "p = Path('checkpoint')\np.replace('elsewhere')",
        "def train(): os.remove('checkpoint')\nfor epoch in [1]: train()",
        "if True:\n    try:\n        os.remove('checkpoint')\n    finally:\n        pass",
        "def run(f): f()\n@run\ndef train(): os.remove('checkpoint')",
        "def train(x=os.remove('checkpoint')): pass",
        "def train() -> os.remove('checkpoint'): pass",
        "class Job:\n    done = os.remove('checkpoint')",
        "done = [os.remove(name) for name in ['checkpoint']]",
        "def str(name): os.remove(name)\nstr('checkpoint')",
        "if __name__ in ('__main__', '__mp_main__'): os.remove('checkpoint')",
        "import train\nos.remove('checkpoint')",
    ],
)
def test_work_is_skipped_and_later_imports_are_measured(project, harm):
    script = f"import os\nfrom pathlib import Path\n{harm}\nimport late\n"
    trace = project.write({"checkpoint": "precious"}, late="", train=script).measure()
    assert project.read("checkpoint") == "precious"
    assert trace.failure.kind == "skipped"
    assert "late" in [module.name for module in trace.modules]


def test_setting_up_paths_and_variables_runs(project):
    script = """
        import os, sys
        from dataclasses import dataclass, field
        from pathlib import Path
        HERE = Path(__file__).resolve().parent
        sys.path.insert(0, str(HERE.joinpath("lib")))
        os.environ.setdefault("WANTED", "yes")
        try:
            import needy
        except ImportError:
            print("never reached")
        @dataclass
        class Config:
            sizes: list = field(default_factory=list)
    """
    trace = project.write(
        {"lib/needy.py": "import os\nos.environ['WANTED']"}, train=script
    ).measure()
    assert trace.complete


def test_what_depends_on_skipped_work_is_skipped_too(project):
    script = "import os\nargs = parse()\nos.environ['GPU'] = args.gpu\nclass A(args.base): pass\n"
    assert project.write(train=script).measure().skipped == (2, 3, 4)


def test_the_report_is_incomplete_and_names_run_all(project):
    project.write(big=heavy(10), train="import big\nopen('ran', 'w').close()\n")
    result = project.run("train.py")
    assert (result.status, "--run-all" in result.out) == (3, True)
    assert "missing-guard" in codes(project.analyze())
    assert not (project.root / "ran").exists()
    assert project.report("train.py", "--run-all")["complete"]
    assert (project.root / "ran").exists()


@pytest.mark.parametrize(
    "test", ["'__main__' == __name__", "__name__ in ['__main__']", "__name__ == '__main__' and 1"]
)
def test_every_spelling_of_the_guard_counts(project, test):
    assert (
        project.write(train=f"print('work')\nif {test}:\n    raise SystemExit").measure().complete
    )


@pytest.mark.parametrize(
    "test", ["__name__ == '__main__' or 1", "__name__ != '__main__'", "'__name__' == '__main__'"]
)
def test_what_only_looks_like_the_guard_does_not_count(project, test):
    trace = project.write(train=f"print('work')\nif {test}:\n    pass").measure()
    assert trace.skipped == (1,)
