"""Find the scripts that a call is about, and lay its options over their settings."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from importweight.app.measuring.options import Options
from importweight.config.quantities import parse_size
from importweight.config.request import DEFAULT_TIMEOUT, Request, names_launcher
from importweight.config.settings import Settings, SettingsFile, find_settings
from importweight.graph.projection import Question
from importweight.model.errors import NoSuchScript, UsageError
from importweight.model.trace import Target
from importweight.storage.traces import load_trace, looks_like_trace
from importweight.wording import relative_path, shell_word

_EXAMPLE = "importweight train.py --workers 8"


@dataclass(frozen=True)
class ChosenScript:
    options: Options
    settings: Settings
    settings_file: SettingsFile | None
    request: Request
    question: Question
    saved: Path | None
    """The trace file that stands in for a script."""
    target: Target | None = None
    """What the saved trace measured, once `with_settings_of_trace` has looked."""
    is_live: bool = False

    @property
    def home(self) -> Path:
        """The folder of the settings and the baseline, or where they would go."""
        if self.settings_file:
            return self.settings_file.path.parent
        if self.target and os.path.isdir(self.target.root):
            return Path(self.target.root)
        return self.request.directory if self.saved else self.request.root

    @property
    def program(self) -> tuple[str | None, str | None, tuple[str, ...]]:
        """The script as the settings would name it, or else the module; and the arguments."""
        request, target = self.request, self.target
        module, args = (target.module, target.args) if target else (request.module, request.args)
        if module or (target and not target.file):
            return None, module, args
        path = request.directory / (request.script or "")
        if target:  # A trace from another machine can only mean the same file of this project.
            path = Path(target.root if os.path.isdir(target.root) else self.home, target.file or "")
        return relative_path(path.resolve(), self.home.resolve()), None, args

    @property
    def name(self) -> str:
        """The same from any folder and on any machine."""
        script, module, args = self.program
        words = [script] if script else ["-m", module] if module else [str(self.saved)]
        return " ".join([*words, *map(shell_word, args)])

    def command_line(self, command: str) -> str:
        """The same program, given to another command, even if only the settings named it."""
        options, request = self.options, self.request
        if not (options.source or options.module):
            script = request.script and relative_path(
                request.directory / request.script, Path.cwd()
            )
            options = replace(options, source=script, module=request.module)
        return options.command_line(command)

    def with_settings_of_trace(self) -> "ChosenScript":
        """For a saved trace, the settings of the script that it measured."""
        if not self.saved:
            return self
        trace = load_trace(self.saved)
        found = replace(self, target=trace.target, is_live=trace.mode == "live")
        found = replace(found, settings_file=self.settings_file or find_settings(found.home))
        script, module, _ = found.program
        if not (file := found.settings_file):
            return found
        settings = file.of((found.home / script).resolve() if script else None, module)
        settings = settings or file.shared
        return replace(found, settings=settings, question=question_of(self.options, settings))


def find_script(options: Options) -> ChosenScript:
    scripts = find_scripts(options)
    if len(scripts) > 1:
        names = ", ".join(each.settings.script or f"-m {each.settings.module}" for each in scripts)
        raise UsageError(f"The settings have several scripts. Name one of them: {names}.")
    return scripts[0]


def find_scripts(options: Options, example: str = _EXAMPLE) -> list[ChosenScript]:
    """The script that the options name, or else every script in the settings."""
    here = options.directory or Path()
    if options.source and options.module:
        raise UsageError(
            "Name a script or -m MODULE, not both. The script's arguments follow `--`."
        )
    if options.source and _names_a_trace(here, options.source):
        file = find_settings(here.resolve())
        return [_chosen(options, _settings_for(file, None, None), file, here / options.source)]
    if options.source:
        script = (here / options.source).resolve()
        file = find_settings(script.parent)
        return [_chosen(options, _settings_for(file, script, None), file, None)]
    file = find_settings(here.resolve())
    if options.module:
        return [_chosen(options, _settings_for(file, None, options.module), file, None)]
    if not (file and file.scripts):
        raise UsageError(f"Name a script, as in `{example}`. See --help.")
    return [_chosen(options, settings, file, None) for settings in file.scripts]


def _names_a_trace(here: Path, typed: str) -> bool:
    """False for a script or a launcher. Raises UsageError for what is none of the three."""
    source = here / typed
    is_launcher = names_launcher(here, typed)
    if not is_launcher and not os.path.exists(source):
        raise NoSuchScript(f"No such file: {typed}. Check the path.")
    if source.suffix == ".ipynb":
        raise UsageError(_describe_notebook(source))
    return not (is_launcher or source.is_dir()) and looks_like_trace(source)


def _settings_for(file: SettingsFile | None, script: Path | None, module: str | None) -> Settings:
    if file is None:
        return Settings()
    if own := file.of(script, module):
        return own
    if file.scripts:  # Another script's arguments and entries would mislead.
        return replace(file.shared, args=(), entries=())
    return file.shared


def question_of(options: Options, settings: Settings) -> Question:
    return Question(
        workers=settings.workers if options.workers is None else options.workers,
        ranks=options.ranks or settings.ranks,
        limit=None if options.limit is None else parse_size(options.limit, "--limit"),
        metric=options.metric or settings.metric,
    )


def _describe_notebook(notebook: Path) -> str:
    # Converted to a script, its unguarded cells would run again in every spawned worker.
    job = f"jupyter nbconvert --to notebook --execute --stdout {shell_word(str(notebook))}"
    return (
        f"{notebook} is a notebook, and workers cannot import one. Name a .py script, or run the "
        f"notebook and weigh its real workers:\n  importweight run --start-method spawn -- {job}"
    )


def _chosen(
    options: Options, settings: Settings, file: SettingsFile | None, saved: Path | None
) -> ChosenScript:
    here = options.directory.resolve() if options.directory else Path.cwd()
    folder = file.path.parent if file else here
    named = bool(options.source or options.module)
    python = settings.python
    if python and ("/" in python or (folder / python).is_dir()):
        python = str(folder / os.path.expanduser(python))
    question = question_of(options, settings)
    request = Request(
        script=options.source if named else settings.script,
        module=options.module if named else settings.module,
        args=options.args or settings.args,
        python=options.python,
        configured_python=python,
        entries=tuple(options.entries or settings.entries),
        timeout=(settings.timeout or DEFAULT_TIMEOUT)
        if options.timeout is None
        else options.timeout,
        run_all=options.run_all,
        limit=question.limit,
        directory=here if named else folder,
        uses_cache=not options.no_cache,
    )
    return ChosenScript(options, settings, file, request, question, saved)
