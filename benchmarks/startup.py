"""`--version` against an empty typer program."""

from benchmarks.timing import EMPTY_TYPER, TOOL, Row, median_ratio, run_command, scratch


def run() -> list[Row]:
    with scratch() as folder:
        ratio = median_ratio(
            lambda: run_command(folder, [*TOOL, "--version"]).seconds,
            lambda: run_command(folder, EMPTY_TYPER).seconds,
            31,
        )
    return [("--version / empty typer program", ratio, 1.3)]
