"""A dotted key that would take minutes to parse is refused, and dots elsewhere are not."""

import pytest

from importweight.config.editing import add_settings
from importweight.config.key_depth import MOST_KEY_PARTS
from importweight.config.settings import find_settings
from importweight.model.errors import UsageError

OURS = "[tool.importweight]\nworkers = 3\n[other]\n"
DOTS = "a." * 100 + "a"


def read(project, text):
    return find_settings(project.write({"pyproject.toml": OURS + text}).root)


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[{}]]", "x = {{{} = 1}}", "{}"])
@pytest.mark.parametrize("part", ["a", ' "a.\\"#" ', "'a'"])
def test_a_key_past_the_limit_is_refused_at_its_line(project, form, part):
    key = ".".join([part] * (MOST_KEY_PARTS + 1))
    with pytest.raises(UsageError, match=r"pyproject\.toml:6 .* more than 32 parts"):
        read(project, 'text = """one\ntwo""""\n' + form.format(key))


@pytest.mark.parametrize(
    "text",
    [
        ".".join("a" * MOST_KEY_PARTS) + " = 1",
        f"# {DOTS}",
        f'"{DOTS}" = "\\"{DOTS}"',
        f"x = '''it's\n{DOTS} = 1'''",
        f'x = """a "word"\n{DOTS} = 1"""',
        "x = [" + "0.5, " * 100 + "]",
    ],
    ids=range(6),
)
def test_other_dots_are_read(project, text):
    assert read(project, text).shared.workers == 3


def test_a_key_of_two_megabytes_is_refused_when_reading_and_when_writing(project):
    key = "a." * 1_000_000 + "a = 1\n"
    with pytest.raises(UsageError, match="limit"):
        read(project, key)
    project.write({"pyproject.toml": key})
    with pytest.raises(UsageError, match="limit"):
        add_settings(project.root / "pyproject.toml", {"script": "train.py"})


def test_a_huge_unknown_key_is_not_printed_whole(project):
    with pytest.raises(UsageError, match="no setting aaa") as refusal:
        find_settings(project.write({"importweight.toml": "a" * 100_000 + " = 1"}).root)
    assert len(str(refusal.value)) < 1000
