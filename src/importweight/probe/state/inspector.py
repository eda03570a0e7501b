"""In a replay for `fix`: observe and describe the worker, as a trial worker of a real job is.

A replay runs no task. So the walk starts at the entries, and the modules that the work might load
later are loaded here, to show what it would then find in them.
"""

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SCRIPT = "__mp_main__"
BY_PICKLE = "pickle"  # It stands where a use says what was sent.


class Inspector:
    def __init__(self, probe: "Any", tracer: "Any") -> None:
        self.probe, self.tracer = probe, tracer
        self.orders: "dict[str, Any]" = probe.settings["inspection"]
        self.state = self.probe.state.StateProbe(self, tracer)
        self.observer = None
        if self.orders["observe"]:
            self.observer = self.probe.observer.Observer(self, tracer, opened="")
        if self.orders["watch"]:
            self.state.watch(**self.orders["watch"])
            self.watch_statements()

    def watch_statements(self) -> None:
        """A watched statement counts as a module of its own, with the user's code that it runs."""
        statements, own = self.orders["statements"], {_SCRIPT, *self.orders["own_modules"]}
        running = None

        def pass_to(module: str) -> None:
            plain_pass(running if running and module in own else module)

        def mark(line: int, caller: "Any") -> None:
            nonlocal running
            if line >= 0 and self.tracer.stack()[-1].name == _SCRIPT:
                running = statements.get(line)
                pass_to(_SCRIPT)
            plain_mark(line, caller)

        plain_pass, self.state.pass_to = self.state.pass_to, pass_to
        plain_mark, self.tracer.mark = self.tracer.mark, mark

    def report(self) -> None:
        """Write the findings where the supervisor looks for them."""
        found: "dict[str, Any]" = {"modules": list(sys.modules)}
        if self.observer:
            self.observer.stop()
            sys.settrace(None)
        if self.orders["watch"]:
            self.state.look()  # A set-up is stopped in the middle of a statement.
            found["watched"] = self.state.report_watch()
        elif self.orders["describe"]:
            self.probe.state.import_all(self.orders["standard_modules"])
            found["state"] = self.state.describe()
            self.add_late_modules(found["state"])
        if self.observer:
            observation = self.observer.report(self.roots(), found.get("state", {}))
            found["observation"] = observation
            if observation["unpickles"]:
                observation["used"] += self.classes_in_pickles()
        with open(os.path.join(self.probe.directory, "findings"), "wb") as file:
            file.write(marshal.dumps(found, 2))

    def add_late_modules(self, state: "dict[str, Any]") -> None:
        """What was held is described first, since loading these may repair a loss in it."""
        held = set(sys.modules)
        self.probe.state.import_all(self.orders["late_modules"])
        late = set(sys.modules) - held
        if not late:
            return
        after = self.state.describe()
        for key in [*after["digests"], *after["homes"]]:
            module = key.partition(":")[0]
            is_setting = not module and not key.startswith(":$")
            if module in late or is_setting:
                state["digests"].setdefault(key, after["digests"][after["homes"].get(key, key)])
        state["late"] = list(late)

    def classes_in_pickles(self) -> "list[tuple[str, str, str, int, str]]":
        """A pickle that some script wrote may ask `__main__` for any class that it holds."""
        members = self.probe.names.members_of(sys.modules.get(_SCRIPT))
        classes = [name for name, value in members.items() if issubclass(type(value), type)]
        return [(_SCRIPT, name, "", 0, BY_PICKLE) for name in classes]

    def roots(self) -> "list[tuple[str, Any]]":
        """A module of the user's that is named alone stands for all that it holds."""
        names, found = self.probe.names, []
        for module, name in self.orders["roots"]:
            members = names.members_of(sys.modules.get(module))
            if name:
                found.append(("entry", members.get(name.partition(".")[0])))
            elif members and self.state.authors.of(members) == names.OWN:
                found.append(("entry", sys.modules[module]))
        return found
