"""In a plain worker: note which code runs, and what each import statement gives.

Code that runs belongs to the module that is being imported just then, or else to the work.
"""

import builtins
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_WORK = ""
_identity = object.__hash__  # `id` calls every audit hook.


class Observer:
    def __init__(self, job: "Any", tracer: "Any", opened: str) -> None:
        self.job, self.tracer, self.names = job, tracer, job.probe.names
        self.authors = self.names.Authors(job.probe.settings["roots"], opened)
        self.ran: "dict[tuple[str, int, int], tuple[Any, dict[str, Any]]]" = {}
        """Code and its globals, by the importing module, the line there, and the code's id."""
        self.taken: "set[tuple[str, int, str, str]]" = set()
        """The importing module and its line, then the module and name of a `from` import."""
        self.sources: "dict[tuple[str, str], str]" = {}
        """By holder and name, the module from which such an import took it."""
        self.stars: "set[tuple[str, str]]" = set()
        self.skippable: "dict[tuple[str, str, str], str]" = {}
        """By holder, module and name, the module that defines what the import gives."""
        self.began: "dict[str, int]" = {}
        self.ended: "dict[str, int]" = {}
        """By module, how many had begun to load when it began, and when it ended."""
        self.settings_from: "dict[str, set[str]]" = {}
        """By importing module, the other modules of the user's whose data it uses."""
        self.read_code: "dict[tuple[int, bool], list[Any]]" = {}
        """The names in each piece of code. A decorator's runs for many lines, and is read once."""
        self.is_on = True
        self.inputs = job.probe.inputs.Inputs(tracer, self.names, self.authors)
        self.draws = job.probe.draws.Draws(job.probe.process_state, self.is_own)
        self.watch_statements()
        self.watch_calls()

    def stop(self) -> None:
        self.is_on = False

    def is_own(self, module: str) -> bool:
        members = self.names.members_of(sys.modules.get(module))
        return bool(module == "__mp_main__" or self.authors.of(members) == self.names.OWN)

    def watch_calls(self) -> None:
        tracer, ran, author_of, common = self.tracer, self.ran, self.authors.of, self.names.COMMON

        def noting_for(owner: "Any") -> "Any":
            """A large library makes millions of calls, so nearly all must end at the first test."""
            settled: "dict[int, Any]" = {}

            def note(frame: "Any", event: str, argument: object) -> None:
                code = frame.f_code
                if _identity(code) in settled or not self.is_on:
                    return
                scope, line = frame.f_globals, 0
                if owner.name and author_of(scope) == common:
                    if code.co_name == "<module>" and scope.get("__name__") == owner.name:
                        sys.settrace(None)  # Its calls are many, and concern no stand-in.
                    elif self.inputs.note_call(frame):
                        return
                elif not code.co_filename.startswith("<frozen importlib"):
                    line = self.line_of(owner, frame)
                    ran[owner.name, line, id(code)] = (code, scope)
                if not line:  # Else it may run again, for another line.
                    settled[_identity(code)] = code

            return note

        def begin(name: str, anchor: "Any") -> "Any":
            was_tracing = sys.gettrace()
            sys.settrace(None)
            self.draws.pass_on(tracer.stack()[-1].name, name)
            running = plain_begin(name, anchor)
            running.was_tracing = was_tracing
            self.began.setdefault(name, len(self.began))
            sys.settrace(noting_for(running) if self.is_on else None)
            return running

        def end(running: "Any", *arguments: "Any") -> None:
            sys.settrace(None)
            self.ended[running.name] = len(self.began)
            plain_end(running, *arguments)
            self.draws.pass_on(running.name, tracer.stack()[-1].name)
            sys.settrace(running.was_tracing)

        plain_begin, plain_end = tracer.begin, tracer.end
        tracer.begin, tracer.end = begin, end
        of_the_work = noting_for(tracer.stack()[0])
        __import__("threading").settrace(of_the_work)
        sys.settrace(of_the_work)

    def line_of(self, owner: "Any", frame: "Any") -> int:
        """The line that the importing module is at, where its lines can be told apart."""
        top = owner.name and (owner.frame or self.tracer.frame_of(owner, frame))
        if not top or not self.authors.may_skip_in(top.f_globals):
            return 0
        return int(top.f_lineno or 0)

    def watch_statements(self) -> None:
        def __import__(
            name: str,
            globals: "Any" = None,
            locals: "Any" = None,
            fromlist: "Any" = (),
            level: int = 0,
        ) -> "Any":
            module = plain(name, globals, locals, fromlist, level)
            is_statement = fromlist is None or (type(fromlist) is tuple and fromlist)
            if self.is_on and is_statement and type(globals) is dict:
                tracing = sys.gettrace()
                sys.settrace(None)
                self.note_statement(name, module, globals, globals is locals, fromlist)
                sys.settrace(tracing)
            return module

        plain: "Any" = builtins.__import__
        self.job.probe.hooks.as_builtin("__import__", __import__)

    def note_statement(
        self, name: str, module: "Any", scope: "Any", is_top: bool, wanted: "Any"
    ) -> None:
        if self.authors.of(scope) == self.names.COMMON:
            return
        holder, members = scope["__name__"], self.names.members_of(module)
        may_skip = is_top and self.authors.may_skip_in(scope)
        if not wanted:
            if may_skip:
                self.skippable[holder, name, ""] = name
            return
        source, owner = str(members.get("__name__")), self.tracer.stack()[-1]
        for each in wanted:
            if each == "*":
                self.stars.add((holder, source))
                continue
            value = _look_up(module, each) if may_skip else None
            if _can_stand_in_for(value, holder):
                home = self.job.probe.lazy.home_of(value, self.names.members_of)
                self.skippable[holder, source, each] = home or source
            elif self.authors.of(members) != self.names.COMMON:
                self.sources[holder, each] = source
                self.taken.add((owner.name, self.line_of(owner, sys._getframe()), source, each))

    def report(self, roots: "list[tuple[str, Any]]", state: "dict[str, Any]") -> "dict[str, Any]":
        walk = self.job.probe.reach.Walk(self.names, self.authors)
        for role, value in roots:
            walk.start_at(role, value)
        at_import: "dict[str, set[tuple[int, str, str, str]]]" = {}
        for (owner, line, _), (code, scope) in list(self.ran.items()):
            if owner == _WORK:
                walk.add_code_that_ran(code, scope)
            else:
                at_import.setdefault(owner, set()).update(self.uses(owner, line, code, scope))
        for owner, line, source, name in self.taken:
            if owner == _WORK:
                walk.add_use(self.names.members_of(sys.modules.get(source)), name)
            else:
                at_import.setdefault(owner, set()).add((line, "", source, name))
        walk.finish()
        return {
            "at_import": {owner: sorted(uses) for owner, uses in at_import.items()},
            "unread_attributes": self.naming(state.get("unread", ())),
            "standard": [name for name in list(sys.modules) if self.is_standard(name)],
            "import_code": self.own_functions(),
            "reads_files": sorted(self.inputs.files),
            "reads_variables": sorted(self.inputs.variables),
            "sets_variable": {name: sorted(each) for name, each in self.inputs.setters.items()},
            "changes_folder": sorted(self.inputs.movers),
            "uses_job_files": self.inputs.users_of_job_files(),
            "calls_c": sorted(self.inputs.c_functions),
            "sets_in_c": self.setters_in_c(),
            "native_calls": self.native_calls(),
            "uses_data_of": {owner: sorted(each) for owner, each in self.settings_from.items()},
            "stars": sorted(self.stars),
            "skippable": sorted(self.skippable.items()),
            **self.with_other_settings(),
            **walk.report(),
        }

    def naming(self, keys: "list[str]") -> "dict[str, list[str]]":
        """Those of the keys that are a class's attribute, by the imports whose code names that."""
        by_word: "dict[str, list[str]]" = {}
        for key in keys:
            by_word.setdefault(key.partition(":")[2].partition(".")[2], []).append(key)
        found: "dict[str, list[str]]" = {}
        for (owner, _, _), (code, _) in list(self.ran.items()):
            for word in filter(by_word.__contains__, code.co_names):
                found.setdefault(owner, []).extend(by_word[word])
        return found

    def bodies_with_settings(self) -> "list[tuple[str, Any, dict[str, Any]]]":
        """The top level of each module that a setting can reach.

        A library must ask for a file, a variable or the command line. The user's files also get
        settings from each other.
        """
        ran = self.ran_at_import()
        askers = self.inputs.files | self.inputs.variables
        askers |= {owner for owner, code, _ in ran if "argv" in code.co_names}
        return [
            (owner, code, scope)
            for owner, code, scope in ran
            if not code.co_flags & 1 and scope.get("__name__") == owner
            if owner in askers or self.authors.of(scope) == self.names.OWN
        ]

    def with_other_settings(self) -> "dict[str, Any]":
        """What those modules could change, and which of them could draw random numbers."""
        could_write: "dict[str, list[str]]" = {}
        for owner, code, scope in self.bodies_with_settings():
            uses = list(self.names.exact_uses(code, scope, self.authors))
            could_write.setdefault(owner, []).extend(self.inputs.could_write(code, scope, uses))
            self.draws.note_names(owner, [use.members.get(use.name) for use in uses])
        return {"could_write": could_write, "draws": sorted(self.draws.drawers)}

    def setters_in_c(self) -> "list[str]":
        """The modules that called a function of the system's for its effect, through ctypes."""
        taken = self.inputs.system_functions
        ran = self.ran_at_import() if taken else []
        return sorted({owner for owner, code, _ in ran if self.names.drops_answer(code, taken)})

    def ran_at_import(self) -> "list[tuple[str, Any, dict[str, Any]]]":
        """Each importing module with the code that ran for it, whatever the line."""
        once = {(owner, key): ran for (owner, _, key), ran in list(self.ran.items())}
        return [(owner, *ran) for (owner, _), ran in once.items() if owner != _WORK]

    def native_calls(self) -> "dict[str, list[str]]":
        calls = self.job.probe.native_calls.NativeCalls(self.names, self.authors)
        found: "dict[str, list[str]]" = {}
        for owner, code, scope in self.ran_at_import():
            for key in calls.of(owner, code, scope):
                found.setdefault(owner, []).append(key)
        return found

    def own_functions(self) -> "dict[str, list[tuple[str, int]]]":
        """The module and line of each function of the user's that ran, by the importing module."""
        found: "dict[str, list[tuple[str, int]]]" = {}
        for (owner, _, _), (code, scope) in list(self.ran.items()):
            if owner != _WORK and code.co_flags & 1 and self.authors.of(scope) == self.names.OWN:
                found.setdefault(owner, []).append((scope["__name__"], code.co_firstlineno))
        return found

    def is_standard(self, name: str) -> bool:
        top = name.partition(".")[0]
        package = self.names.members_of(sys.modules.get(top))
        # A library may put such a module under a second name. Some of its own C parts have two.
        is_alias = package.get("__name__") != top and not top.startswith("_")
        is_script = name == "__mp_main__"
        return bool(package and not (is_alias or is_script) and self.names.is_standard(package))

    def came_after(self, owner: str, module: str) -> bool:
        """Names are looked up only now, when a package holds parts that it then did not."""
        return self.began.get(module, -1) >= self.ended.get(owner, len(self.began))

    def uses(self, owner: str, line: int, code: "Any", scope: "Any") -> "Any":
        """Of code that ran at import: a line of `owner`, a root, and the module and name used."""
        names, authors = self.names, self.authors
        is_body = not code.co_flags & 1 and scope.get("__name__") == owner
        is_exact = authors.of(scope) == names.OWN or (is_body and authors.may_skip_in(scope))
        # A library's test is seen in what it sets, unless another setting makes it come to that.
        has_settings = is_body and (owner in self.inputs.variables or owner in self.inputs.files)
        if (has_settings or authors.of(scope) == names.OWN) and "modules" in code.co_names:
            for text in filter(sys.modules.__contains__, names.texts_in(code)):
                if not (has_settings and self.came_after(owner, text)):
                    yield line, "", text, ""
        # Only the module's own body has lines that mean something in its file.
        has_own_lines = is_body and is_exact and not code.co_filename.startswith("<")
        if (id(code), is_exact) not in self.read_code:
            self.read_code[id(code), is_exact] = self.names_in(code, scope, is_exact)
        uses = self.read_code[id(code), is_exact]
        if authors.of(scope) == names.OWN:
            self.note_settings(owner, uses)
        for use in uses:
            needed = self.needed_for(use, owner, is_exact)
            if needed:
                root = (use.root or use.name) if is_body else ""
                yield (use.line if has_own_lines else line, root, *needed)

    def note_settings(self, owner: str, uses: "list[Any]") -> None:
        """Note the user's other modules whose data, or whose class with data, `owner` uses."""
        for use in uses:
            value, home = use.members.get(use.name), str(use.members.get("__name__"))
            home = self.sources.get((home, use.name), home)
            if issubclass(type(value), type):
                home, is_data = str(value.__module__), any(map(_is_data, _public_values(value)))
            else:
                is_data = use.name in use.members and _is_data(value)
            if is_data and home != owner and self.is_own(home):
                self.settings_from.setdefault(owner, set()).add(home)

    def names_in(self, code: "Any", scope: "Any", is_exact: bool) -> "list[Any]":
        if is_exact:
            return list(self.names.exact_uses(code, scope, self.authors))
        uses = list(self.names.loose_uses(code.co_names, scope))
        if self.names.finds_names_by_text(code):
            uses += self.names.everything_in(scope, 0)
        return uses

    def needed_for(self, use: "Any", owner: str, is_exact: bool) -> "tuple[str, str] | None":
        """A module and a global of it, or just a module. None if the use needs no import."""
        module = str(use.members.get("__name__"))
        part = module + "." + use.name
        if self.came_after(owner, module) or self.came_after(owner, part):
            return None
        if self.authors.of(use.members) != self.names.COMMON:
            return module, use.name
        # torch names its own heavy parts in passing, so a loose match there counts for nothing.
        if part in sys.modules and (is_exact or self.names.is_standard(use.members)):
            return part, ""
        return None


def _is_data(value: "Any") -> bool:
    is_code = callable(value) or hasattr(type(value), "__get__")
    return not (is_code or issubclass(type(value), type(sys)))


def _public_values(kind: "Any") -> "list[Any]":
    return [value for name, value in vars(kind).items() if not str(name).startswith("_")]


def _look_up(module: "Any", name: str) -> "Any":
    """As the statement is about to. A lazy package makes the name only now."""
    try:
        return getattr(module, name)
    except Exception:
        return None


def _can_stand_in_for(value: "Any", holder: str) -> bool:
    """`is`, `except` and code in C look at a value without touching it.

    That is how data and exceptions are used, and not modules, functions or other classes.
    """
    if issubclass(type(value), type):
        # Before 3.8 a worker cannot see that a pickle asks this module for the class.
        is_pickled_as = holder in ("__mp_main__", value.__module__)
        is_unseen = is_pickled_as and not hasattr(sys, "addaudithook")
        return not (issubclass(value, BaseException) or is_unseen)
    return issubclass(type(value), type(sys)) or callable(value)
