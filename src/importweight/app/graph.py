"""Draw a worker's imports, or write a page to explore them."""

from collections.abc import Sequence
from pathlib import Path

from importweight.app.diff import diff_scripts
from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.findings.doubts import run_command
from importweight.graph.graph import Graph
from importweight.graph.projection import choose_metric
from importweight.graph.savings import Savings
from importweight.graph.script_use import workers_import_script
from importweight.model.cost import Metric
from importweight.model.errors import UsageError
from importweight.model.picture import Picture
from importweight.plan.planner import Planner, Rules
from importweight.render.drawing import check_graphviz, draw
from importweight.render.progress import analysing
from importweight.review.worker_picture import View, outline_worker
from importweight.storage.files import check_writable, write_whole
from importweight.storage.traces import check_trace_destination
from importweight.wording import describe_failure

_DRAWN = ("svg", "png", "pdf")
_FORMS = (*_DRAWN, "dot", "mmd", "html")
SUFFIXES = " ".join(f".{form}" for form in _FORMS)


def write_graph(
    script: ChosenScript, output: Path, view: View, against: ChosenScript | str | None = None
) -> tuple[bool, Sequence[str]]:
    """Returns whether the measurements were complete, and what the reader must be warned of.

    `against` is the old side of a change: a script or trace, or the name of a git revision.
    """
    form = _choose_form(output, for_picture=against is not None or view != View())
    check_writable(output)
    if against is not None:
        check_trace_destination(script.options.save)
        diff, picture = diff_scripts(against, script, view)
        write_whole(output, _render(picture, form))
        return diff.complete, picture.warnings
    trace = measure_script(script, may_recall=True)
    with analysing():
        savings, metric = Savings(Graph(trace)), choose_metric(trace, script.question.metric)
        if form == "html":
            data = _page(savings, metric, script)
        else:
            data = _render(outline_worker(savings, metric, view), form)
    write_whole(output, data)
    return trace.complete, [describe_failure(trace.failure)] if trace.failure else []


def _choose_form(output: Path, for_picture: bool) -> str:
    form = output.suffix.lower().removeprefix(".")
    if form not in _FORMS:
        raise UsageError(f"Cannot tell a format from {output}. End the name in one of {SUFFIXES}.")
    if form == "html" and for_picture:
        raise UsageError(
            "--against, --base, --focus, --expand, --min-size and --max-nodes shape a picture, and "
            "the page has its own zoom and search. Leave them out, or write an .svg."
        )
    if form in _DRAWN:
        check_graphviz(form)
    return form


def _render(picture: Picture, form: str) -> bytes:
    if form == "mmd":
        from importweight.render.mermaid import render_mermaid

        return render_mermaid(picture).encode()
    from importweight.render.dot import render_dot

    source = render_dot(picture)
    return source.encode() if form == "dot" else draw(source, form)


def _page(savings: Savings, metric: Metric, script: ChosenScript) -> bytes:
    from importweight.findings.report import make_report
    from importweight.render.page import render_page
    from importweight.review.exploration import explore

    planner = Planner(savings, metric, Rules())
    # A report that is given a planner shows its edits, even where no worker imports the script.
    has_plan = workers_import_script(savings.graph.trace)
    report = make_report(savings, script.question, planner if has_plan else None)
    run = "" if report.plan.certain else run_command(savings.graph.trace)
    exploration = explore(savings, planner, script.question)
    page = render_page(report, exploration, run or script.command_line("fix"))
    return page.encode("utf-8", "replace")
