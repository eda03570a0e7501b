"""One trace whose names, paths and source lines are markup, through every format."""

import html
import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

# No system allows all of these in a file name, so they go into the trace and not onto a disk.
MODULE = '<img src=x>[red]"|`\\N&lt;*é*#1;'
FILE = "</script>[/b]'{{7*7}}_a_ $x$.py"
STATEMENT = 'import a # ```<b>"]|[x](y) \\ --> %%'
CONTROL = "\x1b[2J"


@pytest.fixture
def awkward(saved):
    replacements = {
        "from trainer import fit": STATEMENT,
        "giant": MODULE,
        "train.py": FILE,
        "bridge": f"bridge{CONTROL}",
    }
    for name in ("old.json", "new.json"):
        text = saved.read(name)
        for plain, odd in replacements.items():
            text = re.sub(f'(?<="){plain}(?=[".])', lambda _, s=odd: json.dumps(s)[1:-1], text)
        saved.write({name: text})
    return saved


COMMANDS = [["new.json", "--tree"], ["why", MODULE, "new.json"], ["diff", "old.json", "new.json"]]


def assert_verbatim(text, *more):
    for each in (MODULE, FILE, *more):
        assert each in " ".join(text.split())
    assert CONTROL not in text


@pytest.mark.parametrize("command", COMMANDS, ids=["report", "why", "diff"])
def test_terminal(awkward, command):
    result = awkward.run(*command, env={"COLUMNS": "100"})
    assert result.status == 0, result.err
    assert_verbatim(result.out, STATEMENT)


@pytest.mark.parametrize("command", COMMANDS, ids=["report", "why", "diff"])
def test_markdown(awkward, command):
    source = awkward.run(*command, "--format", "markdown").out
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(source)
    prose = re.sub(r"<pre>.*?</pre>", "", page, flags=re.S)
    assert set(re.findall(r"<(\w+)", page)) <= {
        *("h3", "h4", "p", "strong", "code", "pre", "ul", "li", "details", "summary"),
        *("table", "thead", "tbody", "tr", "th", "td"),
    }
    assert_verbatim(html.unescape(re.sub("<[^>]*>", "", prose)), STATEMENT)


@pytest.mark.parametrize("more", [[], ["--against", "old.json"]], ids=["worker", "change"])
def test_dot(awkward, graphviz, more):
    assert awkward.run("graph", "new.json", "-o", "a.svg", *more).status == 0
    svg = ElementTree.parse(awkward.root / "a.svg")
    assert_verbatim("\n".join(each.text for each in svg.iterfind(".//{*}text")))


def test_mermaid(awkward):
    assert awkward.run("graph", "new.json", "-o", "a.mmd").status == 0
    source = awkward.read("a.mmd")
    labels = " ".join(re.findall('"([^"]*)"', source)).replace("<br>", " ")
    assert not set(re.sub(r"#\d+;", "", labels)) & set("<>[]{}|`*$&#;\\%")
    assert_verbatim(re.sub(r"#(\d+);", lambda found: chr(int(found[1])), labels))


def test_html(awkward, open_page):
    assert awkward.run("graph", "new.json", "-o", "a.html").status == 0
    page = open_page(awkward.root / "a.html")
    page.click("#packages summary")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2
    assert f"{FILE}:5 {STATEMENT}" in page.inner_text("#choices")
    assert_verbatim(page.inner_text("#packages"))
    assert MODULE in page.inner_text("#icicle")
