"""What the main command does, once its arguments have been read."""

from pathlib import Path

from importweight.cli.choices import Format
from importweight.cli.results import check_writable, finish, save
from importweight.cli.subject import Flags, find_subject


def measure_and_report(
    flags: Flags,
    form: Format = Format.text,
    destination: Path | None = None,
    verify: bool = False,
    tree: bool = False,
    everything: bool = False,
) -> None:
    subject = find_subject(flags)
    check_writable(destination)
    trace = subject.measure("advice.report", "cli.presenting", f"render.{form}")
    save(trace, destination)

    from importweight.advice.report import make_report
    from importweight.analysis.graph import Graph
    from importweight.analysis.savings import Savings
    from importweight.cli.presenting import print_report

    savings = Savings(Graph(trace))
    if verify:
        from importweight.analysis.plan import Rules
        from importweight.cli.verifying import verified_report

        result = verified_report(subject, trace, Rules(), threads=True)[0]
    else:
        result = make_report(savings, subject.question)
    print_report(result, form, flags.command_line("fix"), savings if tree else None, everything)
    finish(result.complete)
