"""Apply one file's cuts to its source, leaving every other byte as it was."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from importweight.graph.nodes import Name, StatementNode
from importweight.model.facts import SourceFile
from importweight.model.facts import Statement as StatementFacts
from importweight.model.report import Style
from importweight.rewrite import blocks
from importweight.rewrite.blocks import Statement
from importweight.rewrite.function_bodies import FunctionEdits
from importweight.rewrite.imports import (
    Taken,
    comment_lines,
    is_import_line,
    make_lines,
    split_line,
)
from importweight.rewrite.skip_blocks import cell_heading, is_skip_block, skip_block
from importweight.rewrite.syntax import is_type_checking

_GUARD = '__name__ == "__main__"'
_PIN = "# importweight: keep"


class RewriteError(Exception):
    """The file cannot be edited faithfully. The message says why."""


@dataclass
class _Top:
    """A top-level statement, and the original lines that it now holds."""

    node: Statement
    lines: set[int]
    is_skipped: bool = False


def rewrite(
    data: bytes,
    source: SourceFile,
    cuts: Sequence[Name | StatementNode],
    style: Style,
    guarded: Collection[int],
    risky: Collection[int] = (),
) -> bytes:
    """`guarded` are the lines for a new guard. `risky` are those whose unsafe edit was accepted."""
    try:
        module = cst.parse_module(data)
        if module.bytes != data:
            raise RewriteError("the file could not be written back byte for byte")
        return _Rewriter(module, source, cuts, style, guarded, risky).run().bytes
    except (cst.ParserSyntaxError, cst.CSTValidationError, UnicodeError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise RewriteError(f"libcst cannot rewrite the file ({reason})") from None


class _Rewriter:
    def __init__(
        self,
        module: cst.Module,
        source: SourceFile,
        cuts: Sequence[Name | StatementNode],
        style: Style,
        guarded: Collection[int],
        risky: Collection[int],
    ) -> None:
        self.risky = risky
        self.module = module
        self.source = source
        self.text = module.code.split(module.default_newline)
        self.lazy, self.skips = style == "lazy", style == "skip"
        self.positions = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
        self.names = sorted((cut for cut in cuts if isinstance(cut, Name)), key=lambda n: n.key)
        self.moving = set(guarded)
        self.skipped = {
            cut.facts.line for cut in cuts if isinstance(cut, StatementNode)
        } - self.moving
        self.taken: dict[Name, Taken] = {}
        self.comments: dict[int, list[str]] = {}
        self.left_behind: list[cst.EmptyLine] = []

    def run(self) -> cst.Module:
        if self.skips:
            body = [top.node for top in self.skip(self.guard(self.mark_imports()))]
            return self.module.with_changes(body=body)
        tops = self.take_imports()
        if len(self.taken) != len(self.names):
            raise RewriteError("its imports are not where they were measured")
        if self.lazy:
            self.names = []
        self.edit_functions(tops)
        tops = self.skip(self.guard(tops))
        self.import_under_guards(tops)
        self.import_for_type_checkers(tops)
        unplaced = comment_lines([comment for each in self.comments.values() for comment in each])
        footer = [*unplaced, *blocks.joined(self.left_behind, self.module.footer)]
        return self.module.with_changes(body=[top.node for top in tops], footer=footer)

    def mark_imports(self) -> list[_Top]:
        """A line of which workers need some names is split in two."""
        tops: list[_Top] = []
        for node in self.module.body:
            line = self.positions[node].start.line
            names = [name for name in self.names if name.line.line == line]
            if not names or len(names) == len(names[0].line.bindings):
                tops.append(_Top(node, {line}, bool(names)))
                continue
            tops += _split_in_order(cst.ensure_type(node, cst.SimpleStatementLine), names)
        return tops

    def skip(self, tops: list[_Top]) -> list[_Top]:
        def is_new(top: _Top) -> bool:
            return top.is_skipped or bool(top.lines & self.skipped)

        result: list[_Top] = []
        follows_block = False
        cells = accumulate(bool(cell_heading(top.node)) for top in tops)
        for (is_skipped, _), group in groupby(
            tops, lambda t: (is_new(t) or is_skip_block(self.module, t.node), next(cells))
        ):
            run = list(group)
            if is_skipped and any(map(is_new, run)):
                nodes = [self.pinned_if_risky(top) for top in run]
                block = skip_block(self.module, nodes, is_first=not result)
                run, follows_block = (
                    [_Top(block, {line for top in run for line in top.lines})],
                    True,
                )
            elif follows_block:
                run[0].node, follows_block = blocks.spaced(run[0].node, 1, at_least=True), False
            result += run
        return result

    def pinned_if_risky(self, top: _Top) -> Statement:
        """The pin tells later measurements that the user has accepted the risk."""
        if top.lines.isdisjoint(self.risky):
            return top.node
        return _with_leading(top.node, [*top.node.leading_lines, *comment_lines([_PIN])])

    def take_imports(self) -> list[_Top]:
        tops: list[_Top] = []
        for node in self.module.body:
            line = self.positions[node].start.line
            names = [name for name in self.names if name.line.line == line]
            remaining: list[Statement] = [node]
            if names and isinstance(node, cst.SimpleStatementLine):
                remaining = self.take(node, names)
            for each in remaining:
                if self.left_behind or not tops:
                    leading = blocks.joined(self.left_behind, each.leading_lines)
                    first = not tops and node is not self.module.body[0]
                    leading = leading[blocks.leading_blanks(leading) :] if first else leading
                    each, self.left_behind = _with_leading(each, leading), []
                tops.append(_Top(each, {line}))
        return tops

    def take(self, node: cst.SimpleStatementLine, names: list[Name]) -> list[Statement]:
        split = split_line(node, {name.key[2] for name in names})
        self.taken.update((name, split.taken[name.key[2]]) for name in names if split.taken)
        self.comments[names[0].line.line] = split.comments
        remaining: list[Statement] = [split.rest] if split.rest else []
        if self.lazy:
            remaining += self.lines_for(names)
            if not split.rest:
                leading = [*node.leading_lines, *remaining[0].leading_lines]
                remaining[0] = remaining[0].with_changes(leading_lines=leading)
        elif not split.rest:
            self.left_behind = blocks.joined(self.left_behind, node.leading_lines)
        return remaining

    def lines_for(self, names: list[Name]) -> list[cst.SimpleStatementLine]:
        """The statements that import `names`. A comment goes with the first copy."""
        lines: list[cst.SimpleStatementLine] = []
        previous = 0
        for line in dict.fromkeys(name.line.line for name in names):
            taken = [self.taken[name] for name in names if name.line.line == line]
            made = make_lines(taken, self.comments.pop(line, []), self.lazy)
            if lines and not all(map(str.strip, self.text[previous:line])):  # Another section.
                made[0] = cst.ensure_type(blocks.spaced(made[0], 1), cst.SimpleStatementLine)
            lines, previous = [*lines, *made], line
        return lines

    def annotating(self) -> list[Name]:
        return [n for n in self.names if any(use.place == "annotation" for use in n.binding.uses)]

    def edit_functions(self, tops: list[_Top]) -> None:
        targets = {binding.target for line in self.source.imports for binding in line.bindings}
        postponed = "__future__.annotations" in targets
        quoted = set() if postponed else {name.binding.name for name in self.annotating()}
        edits = FunctionEdits(self.module, self.positions, self.names, self.lines_for, quoted)
        originals = {self.positions[node].start.line: node for node in self.module.body}
        for top in tops:
            original = originals[min(top.lines)]
            # Positions are known for the original nodes only.
            node = original if isinstance(original, cst.BaseCompoundStatement) else top.node
            edited = node.visit(edits)
            assert isinstance(edited, Statement)
            top.node = _with_leading(edited, top.node.leading_lines)
        if not edits.is_finished:
            raise RewriteError("its functions are not where they were measured")

    def guard(self, tops: list[_Top]) -> list[_Top]:
        """Gather what can sink to the last guard unnoticed, and guard the rest where it stands."""
        if not self.moving:
            return tops
        end = max((at for at, top in enumerate(tops) if self.is_guard(top)), default=len(tops))
        start = end
        while start and (tops[start - 1].lines & self.moving or self.is_inert(tops[start - 1])):
            start -= 1
        sinking = [top for top in tops[start:end] if top.lines & self.moving]
        staying = [top for top in tops[start:end] if not top.lines & self.moving]
        if sinking and end < len(tops):
            guard = cst.ensure_type(tops[end].node, cst.If)
            tops[end].node = blocks.prepend(guard, [top.node for top in sinking], apart=False)
            tops[end].lines.update(*(top.lines for top in sinking))
            sinking = []
        closing = [_guarded(sinking, 2)] if sinking else []
        return [
            *self.in_place(tops[:start]),
            *staying,
            *closing,
            *tops[end : end + 1],
            *self.in_place(tops[end + 1 :]),
        ]

    def in_place(self, tops: list[_Top]) -> list[_Top]:
        result: list[_Top] = []
        run: list[_Top] = []
        for top in [*tops, None]:
            if top and top.lines & self.moving:
                run.append(top)
                continue
            if run:
                result.append(_guarded(run, blocks.leading_blanks(run[0].node.leading_lines)))
            result += [top] if top else []
            run = []
        return result

    def is_guard(self, top: _Top) -> bool:
        """A guard with no further condition."""
        test = self.module.code_for_node(top.node.test) if isinstance(top.node, cst.If) else ""
        return sorted(test.replace("'", '"').replace(" ", "").split("==")) == sorted(
            _GUARD.split(" == ")
        )

    def is_inert(self, top: _Top) -> bool:
        """True if no earlier statement could tell whether it ran before or after this one."""
        facts = next((each for each in self.source.statements if each.line in top.lines), None)
        return self.is_inert_import(top) if facts is None else self.is_inert_statement(facts)

    def is_inert_import(self, top: _Top) -> bool:
        """It loads only the standard library, under names that no earlier statement sets."""
        lines = (each for each in self.source.imports if each.line in top.lines)
        bindings = [binding for each in lines for binding in each.bindings]
        packages = {each.module.partition(".")[0] for each in bindings}
        if top.is_skipped or not packages <= sys.stdlib_module_names:
            return False
        earlier = (each for each in self.source.statements if each.line < min(top.lines))
        bound = {name for each in earlier for name in each.binds}
        return bound.isdisjoint(each.name for each in bindings)

    def is_inert_statement(self, facts: StatementFacts) -> bool:
        """It is a definition or a constant that changes nothing, under a name that is new."""
        if facts.kind not in ("definition", "constant") or facts.changes or facts.updates:
            return False
        is_plain_definition = facts.kind == "definition" and not facts.may_register
        if facts.calls and not is_plain_definition:
            return False
        known = {binding.name for line in self.source.imports for binding in line.bindings}
        for each in self.source.statements:
            if each.line < facts.line:
                known.update(path.partition(".")[0] for path in (*each.binds, *each.reads))
        return known.isdisjoint(facts.binds)

    def import_under_guards(self, tops: list[_Top]) -> None:
        done: set[Name] = set()
        for top in tops:
            names = [name for name in self.names if name not in done and self.belongs(name, top)]
            if names:
                top.node = blocks.prepend(cst.ensure_type(top.node, cst.If), self.lines_for(names))
                done.update(names if self.is_guard(top) else ())

    def belongs(self, name: Name, top: _Top) -> bool:
        if not name.binding.uses:  # Imported for its effect, which the parent keeps.
            return self.source.guard_line in top.lines
        uses = name.binding.uses
        return any(use.place in ("guard", "import") and use.holder in top.lines for use in uses)

    def import_for_type_checkers(self, tops: list[_Top]) -> None:
        names = self.annotating()
        if not names:
            return
        lines = self.lines_for(names)
        for top in tops:
            if is_type_checking(block := top.node):
                top.node = blocks.with_body(block, [*blocks.body_of(block), *lines])
                return
        at = next(
            (i for i, top in enumerate(tops) if min(top.lines) > names[0].line.line), len(tops)
        )
        while at < len(tops) and is_import_line(tops[at].node):
            at += 1
        if at < len(tops):
            compound = isinstance(tops[at].node, cst.BaseCompoundStatement)
            tops[at].node = blocks.spaced(tops[at].node, 1 + compound, at_least=True)
        tops.insert(at, _Top(blocks.new_if("TYPE_CHECKING", lines, 1), {0}))
        bound = [
            each.line
            for each in self.source.imports
            for b in each.bindings
            if b.name == "TYPE_CHECKING"
        ]
        if not any(top.lines.intersection(bound) for top in tops[:at]):
            typing = cst.parse_statement("from typing import TYPE_CHECKING")
            apart = at > 0 and not is_import_line(tops[at - 1].node)
            tops.insert(at, _Top(blocks.spaced(typing, int(apart)), {0}))


def _split_in_order(node: cst.SimpleStatementLine, skipped: list[Name]) -> list[_Top]:
    """The parent must still import the line's names in their order."""
    positions, line = {name.key[2] for name in skipped}, skipped[0].line
    split = split_line(node, range(len(line.bindings)))
    if split.rest:
        raise RewriteError(f"line {line.line} holds a star import beside another import")
    tops: list[_Top] = []
    for is_skipped, group in groupby(split.taken, positions.__contains__):
        made = make_lines([split.taken[at] for at in group], [] if tops else split.comments)
        tops += [_Top(each, {line.line}, is_skipped) for each in made]
    tops[0].node = _with_leading(tops[0].node, [*node.leading_lines, *tops[0].node.leading_lines])
    return tops


def _guarded(tops: list[_Top], blank_lines: int) -> _Top:
    lines = {line for top in tops for line in top.lines}
    return _Top(blocks.new_if(_GUARD, [top.node for top in tops], blank_lines), lines)


def _with_leading(node: Statement, lines: Sequence[cst.EmptyLine]) -> Statement:
    return node.with_changes(leading_lines=lines)
