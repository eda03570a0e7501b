"""Keep lean workers in a project: two files beside a script, and one line in it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from msgspec import Struct, structs

from importweight.app.lean.trial import JobTrial
from importweight.capture.experiment.messages import Place
from importweight.capture.experiment.setting import JobSetting
from importweight.lean import lean_workers
from importweight.model.errors import UsageError
from importweight.model.lean import CHOICES_FILE, LEAN_FILE, MADE_BY, LeanReport
from importweight.rewrite.lean_choices import Choices
from importweight.rewrite.lean_file import with_import
from importweight.storage.files import replace_files
from importweight.wording import relative_path


@dataclass(frozen=True)
class Home:
    """The file that gets the line which imports lean_workers.py."""

    path: Path
    data: bytes
    """As it was when the job started its first workers."""
    package: str | None

    @classmethod
    def of(cls, setting: JobSetting, place: Place) -> Self | None:
        """The script. If that is installed, the project's outermost file that the job is in."""
        project, main = setting.project, setting.setting.main
        if main and not project.why_read_only(main) and not _is_launcher(main.path, setting):
            return cls(main.path, main.data, place.main_module.rpartition(".")[0] or None)
        for frame in place.callers:
            if own := setting.locate([frame]):
                path = (project.root / own.file).resolve()
                if path.is_file() and project.relative(path) and not _is_launcher(path, setting):
                    return cls(path, path.read_bytes(), _package_around(path))
        return None


def _is_launcher(path: Path, setting: JobSetting) -> bool:
    """An installer puts those beside the interpreter, which may lie inside the project."""
    folder = Path(setting.setting.python.executable).parent.resolve()
    return path.parent in (folder, folder / "Scripts")


def _package_around(path: Path) -> str | None:
    names = []
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            break
        names.append(folder.name)
    return ".".join(reversed(names)) or None


def check_home(script: Path | None) -> None:
    """Raises UsageError if lean workers could not be written there."""
    if script is None:
        raise UsageError(
            "No file of this project starts the job's workers, so none can import lean_workers.py. "
            "Use --launch."
        )
    runtime = script.with_name(LEAN_FILE)
    for path in (runtime, script.with_name(CHOICES_FILE)):
        if path.is_symlink() or (path.exists() and path.stat().st_nlink > 1):
            raise UsageError(f"{path} is a link, so it is left alone. Remove it, or use --launch.")
    if runtime.exists() and not (runtime.is_file() and MADE_BY in runtime.read_bytes()):
        raise UsageError(
            f"{runtime} was not made by importweight, so it is left alone. Rename it, or use "
            "--launch."
        )
    has_line = b"import lean_workers" in script.read_bytes()
    for path in (
        script.parent,
        runtime,
        script.with_name(CHOICES_FILE),
        *([] if has_line else [script]),
    ):
        if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
            raise UsageError(f"{path} is read-only. Make it writable, or use --launch.")


def runtime_source() -> bytes:
    return Path(lean_workers.__file__).read_bytes()


def choices_text(trial: JobTrial, choices: Choices) -> str:
    assert trial.first_place is not None
    return choices.text(trial.first_place.script, trial.tried_workers())


def write_lean(trial: JobTrial, report: LeanReport, home: Home) -> LeanReport:
    """With too little to save, files that are there are brought up to date, and none is added."""
    runtime, choices = home.path.with_name(LEAN_FILE), home.path.with_name(CHOICES_FILE)
    if not (report.complete and report.groups and (report.is_worth_writing or runtime.exists())):
        return report
    check_home(home.path)
    if home.path.read_bytes() != home.data:
        raise UsageError(
            f"{home.path} has changed since it was tried. No file was changed. Try again."
        )
    edited = with_import(home.data, home.package)
    text = choices_text(trial, _unchanged_choices(trial, home))
    files = [(runtime, runtime_source()), (choices, text.encode())]
    if edited != home.data:
        files.append((home.path, edited))
    try:
        replace_files(files)
    except OSError as error:
        raise UsageError(
            f"Cannot write {runtime}: {error.strerror}. No file was changed. Check the folder's "
            "permissions and free space."
        ) from None
    here = Path.cwd()
    names = tuple(relative_path(path, here) for path, _ in files)
    assert trial.setting is not None
    script = trial.setting.project.relative(home.path)
    return structs.replace(
        _with_moved_lines(report, script, home.data, edited),
        written=True,
        files=names,
        imported_by=relative_path(home.path, here),
    )


def _with_moved_lines(
    report: LeanReport, script: str | None, before: bytes, after: bytes
) -> LeanReport:
    """The line that imports lean_workers moves those below it down, wherever they are named."""
    old, new = before.splitlines(), after.splitlines()

    def move(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(move, value))
        if not isinstance(value, Struct):
            return value
        fields = {name: move(field) for name, field in structs.asdict(value).items()}
        line = fields.get("line")
        if line and fields["file"] == script and old[:line] != new[:line]:
            fields["line"] = line + len(new) - len(old)
        return structs.replace(value, **fields)

    moved: LeanReport = move(report)
    return moved


def _unchanged_choices(trial: JobTrial, home: Home) -> Choices:
    """They are read again, since their user may have edited them during the trial."""
    choices = Choices.read(home.path.parent)
    if choices.pins != trial.choices.pins:
        raise UsageError(f"{CHOICES_FILE} has new pins since the trial began. Try again.")
    return choices
