"""What must stay as it is for a trial's cuts to hold. lean_workers.py checks it at each start."""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from importweight.app.search.search import Proof
from importweight.graph.needs import NeedGraph, lines_by_module, package_of
from importweight.lean.lean_workers import SHAPE, TOP_LEVEL, outline
from importweight.model.experiment import Global
from importweight.model.trace import SCRIPT
from importweight.rewrite.lean_choices import TriedWorkers, WatchedFile
from importweight.source.parsing import Function, first_line, parse, statements

# Code that gains one of these can come to any name.
_BY_TEXT = ("eval", "exec", "globals", "vars", "modules", "__subclasses__")


@dataclass(frozen=True)
class _HeldFile:
    """A file of the user's that a lean worker has."""

    data: bytes
    code: dict[str, list[str]]
    parents: frozenset[str]
    """The functions that neither the work nor an import runs."""


def with_conditions(workers: TriedWorkers, proof: Proof, in_parent: set[str]) -> TriedWorkers:
    """`in_parent` are the packages that the parent had."""
    if not workers.cuts:
        return workers
    graph = proof.selector.graph
    holders = {key.holder for key in workers.cuts}
    installed = {each.package: each for each in graph.trace.distributions}
    involved = {module for module in workers.unloaded | holders if module in graph.modules}
    libraries = {package_of(m) for m in involved if not graph.is_own(m)}.intersection(installed)
    by_text = [m for m in involved if graph.is_own(m) or package_of(m) not in libraries]
    # What a skipped module calls as it loads is as good as its own top level.
    called = lines_by_module(
        each
        for module in workers.unloaded
        for each in graph.observation.import_code.get(module, ())
    )
    held = dict(_held_files(graph, workers.unloaded))
    files = {}
    for module in {*by_text, *held}:
        if graph.path(module):
            data = graph.source(module)
            at_import = _functions_at(data, called[module]) if called[module] else set()
            # A new statement or class in any other file may give skipped code more to do.
            at_import.add(TOP_LEVEL if module in involved else SHAPE)
            files[module] = WatchedFile(data, frozenset(at_import))
        if module in held:
            files[module] = replace(files[module], parents=held[module].parents)
    versions = tuple(installed[package] for package in sorted(libraries))
    unsafe = _unsafe_names(workers, proof, list(held.values()))
    in_worker = {package_of(module) for module in graph.modules if not graph.is_standard(module)}
    in_worker.update(module for module in graph.modules if module.rpartition(".")[0] in files)
    return replace(
        workers,
        files=files,
        versions=versions,
        unsafe=unsafe,
        packages=frozenset(in_parent | in_worker) - {SCRIPT, "__main__", "sitecustomize"},
        missing=_missing(graph),
    )


def _missing(graph: NeedGraph) -> frozenset[str]:
    """A skipped module may do more once a library that it can do without is installed."""
    packages = {name for name in graph.trace.misses if name.isidentifier()}
    return frozenset(packages - graph.modules.keys() - sys.stdlib_module_names)


def _held_files(graph: NeedGraph, unloaded: frozenset[str]) -> Iterator[tuple[str, _HeldFile]]:
    observation = graph.observation
    at_import = (
        e for m, code in observation.import_code.items() if m not in unloaded for e in code
    )
    run = lines_by_module([*observation.work_code, *at_import])
    for module in graph.modules:
        if graph.is_own(module) and graph.path(module) and module not in unloaded:
            data = graph.source(module)
            try:
                code = outline(data)
            except (SyntaxError, ValueError):
                code = {}
            parents = code.keys() - _functions_at(data, run[module]) - {TOP_LEVEL, SHAPE}
            yield module, _HeldFile(data, code, frozenset(parents))


def _functions_at(data: bytes, lines: set[int]) -> set[str]:
    """Those that hold one of these lines, by the names that `outline` gives them."""
    try:
        pending = [("", parse(data).body)]
    except SyntaxError:
        return set()
    found = set()
    for classes, block in pending:
        nested: set[int] = set()
        for node in statements(block):
            if id(node) in nested:
                continue
            if isinstance(node, ast.ClassDef):
                pending.append((f"{classes}{node.name}.", node.body))
                nested.update(map(id, statements(node.body)))
            elif isinstance(node, Function):
                first = first_line(node)
                if any(first <= line <= (node.end_lineno or first) for line in lines):
                    found.add(classes + node.name)
    return found


def _unsafe_names(workers: TriedWorkers, proof: Proof, held: list[_HeldFile]) -> frozenset[str]:
    """A stand-in cannot pass every test, and waking in mid-work is a last resort.

    So an edit that makes the work name one of these ends the skipping before a worker starts.
    """
    selector = proof.selector
    unsafe = {*_BY_TEXT, *proof.ways_to_lost_writes}
    unsafe.update(module for module in workers.unloaded if "." not in module)
    # After `import urllib`, `urllib.request` is there only because skipped code imported it.
    imported = {word for file in held for word in file.code.get(TOP_LEVEL, ())}
    for module in selector.graph.observation.standard - proof.lean.findings.modules:
        package, _, part = module.rpartition(".")
        if package in imported:
            unsafe.add(part)
    for key in workers.cuts:
        site = selector.site(key)
        unsafe.add(key.module.rpartition(".")[2] if site.binds_package else site.bound)
        opened = selector.graph.opened(key.holder)
        classes = opened.waiting_classes if opened else []
        unsafe.update(n for n in classes if Global(key.holder, n) not in proof.selection.held.via)
    # A function of the parent's that names one of them leads there too, as its class does.
    functions = [(name, set(file.code[name])) for file in held for name in file.parents]
    while leading := [name for name, words in functions if not words.isdisjoint(unsafe)]:
        functions = [(name, words) for name, words in functions if name not in leading]
        for name in leading:
            owner, _, method = name.rpartition(".")
            unsafe.add(owner.rpartition(".")[2] if method.startswith("__") else method)
    return frozenset(filter(str.isidentifier, unsafe))
