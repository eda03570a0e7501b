"""Which project, script and interpreter a held job turned out to have."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from importweight.capture.assemble import Setting, assemble
from importweight.capture.distributions import Distributions
from importweight.capture.experiment.messages import Greeting, Place
from importweight.capture.interpreter import identify
from importweight.capture.live.command import Command
from importweight.capture.project_files import first_party_frame, open_project
from importweight.capture.recording import CodeFrame, Recording
from importweight.capture.watcher import Watcher
from importweight.config.request import find_root
from importweight.model.machine import Machine
from importweight.model.trace import Frame, Target, Trace
from importweight.source.project import Project


@dataclass(frozen=True)
class JobSetting:
    setting: Setting

    @classmethod
    def of(
        cls, command: Command, watcher: Watcher, machine: Machine, parent: Greeting, place: Place
    ) -> Self:
        interpreter = identify(parent.executable)
        directory = Path(parent.directory).resolve()
        is_file = place.main_file is not None and os.path.isfile(place.main_file)
        path = Path(place.main_file or "").resolve() if is_file else None
        # The main file of an installed launcher says nothing of where the project is.
        is_installed = path is None or path.is_relative_to(Path(interpreter.prefix).resolve())
        root = find_root(directory if path is None or is_installed else path.parent, directory)
        search_path = [str(directory / each) for each in place.search_path]
        project = open_project(root, interpreter, search_path, watcher, uses_cache=False)
        target = Target(
            root=str(root),
            label=command.label,
            file=(project.relative(path) or str(path)) if path else None,
            module=place.main_module or None,
            args=place.arguments,
            directory=str(directory),
        )
        main = project.read(path, place.main_module or path.stem) if path else None
        return cls(Setting(target, interpreter.python, machine, (), project, Distributions(), main))

    @property
    def project(self) -> Project:
        return self.setting.project

    @property
    def target(self) -> Target:
        return self.setting.target

    def trace(self, recording: Recording, began: float) -> Trace:
        return replace(assemble(recording, self.setting, began), mode="live")

    def locate(self, frames: list[CodeFrame]) -> Frame | None:
        return first_party_frame(frames, self.target, self.project)
