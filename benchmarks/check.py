"""A cached `check` of the trainer sample, against an empty typer program."""

from benchmarks.timing import EMPTY_TYPER, TOOL, Row, median_ratio, run_command, scratch

SETTINGS = 'script = "train.py"\nworkers = 8\nmax-worker = "8 GiB"\nmax-growth = "10%"\n'
CHECK = (*TOOL, "check")


def run() -> list[Row]:
    with scratch("trainer") as folder:
        (folder / "importweight.toml").write_text(SETTINGS)
        run_command(folder, [*CHECK, "--update-baseline"])
        if "cached" not in run_command(folder, CHECK).output:
            raise RuntimeError("the second check did not come from the cache")
        ratio = median_ratio(
            lambda: run_command(folder, CHECK).cpu_seconds,
            lambda: run_command(folder, EMPTY_TYPER).cpu_seconds,
            31,
        )
    return [("CPU time of a cached check of trainer / empty typer program", ratio, 1.5)]
