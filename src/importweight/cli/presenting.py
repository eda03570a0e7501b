"""Print the main report in the format that was asked for."""

import sys

from importweight.analysis.savings import Savings
from importweight.cli.choices import Format
from importweight.cli.results import print_document
from importweight.model.report import Report


def print_report(
    report: Report, form: Format, fix: str, tree: Savings | None = None, everything: bool = False
) -> None:
    """`fix` is the command that would make the plan's edits."""
    from importweight.render.tree import render_tree

    lines = "".join(f"{line}\n" for line in render_tree(tree, report.metric)) if tree else ""
    if form == Format.json:
        from importweight.render.json import render_json

        print_document(render_json(report))
    elif form == Format.markdown:
        from importweight.render.markdown import render_report as render_markdown

        print_document(render_markdown(report, lines))
    else:
        from importweight.render.terminal import Terminal
        from importweight.render.text import render_report

        sys.stdout.write(lines and f"{lines}\n")
        terminal = Terminal(sys.stdout)
        terminal.print(render_report(report, terminal, fix * bool(report.plan.edits), everything))
