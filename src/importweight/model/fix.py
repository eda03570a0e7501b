"""What `fix` reports: the Report of the program as it was, and the change."""

from importweight.model.report import Report


class FixReport(Report, frozen=True, kw_only=True):
    diff: str
    files: tuple[str, ...]
    written: bool
