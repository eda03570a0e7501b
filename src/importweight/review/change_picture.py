"""What to draw of a change: both workers in one picture, with what came and what went."""

from collections.abc import Iterator

from msgspec.structs import replace

from importweight.model.cost import Metric
from importweight.model.diff import NOTABLE_CHANGE
from importweight.model.picture import Arrow, Box, Change, Picture
from importweight.model.trace import SCRIPT, Trace
from importweight.review.grouping import ORIGINS, Grouping, group_modules, is_within
from importweight.review.naming import modules_within, require_loaded, resolve
from importweight.review.outline import Outline, Pair, others_box
from importweight.review.worker_picture import View

_CONTEXT = 3  # The heaviest groups that did not change give the picture its scale.


def outline_change(old: Trace, new: Trace, metric: Metric, view: View) -> Picture:
    focus = view.focus and _in_either(old, new, view.focus, "--focus")
    expanded = [_in_either(old, new, each, "--expand") for each in view.expand]
    apart = [focus] if focus else []
    now = group_modules(new, metric, expanded, apart)
    was = _with_script_of(group_modules(old, metric, expanded, apart), now)
    worker = new.worker.for_report().size(metric)
    before = old.worker.for_report().size(metric)

    past, present = Outline(was, view.most - 1), Outline(now, view.most - 1)
    past.shown = present.shown  # One budget, and one box for what is in both.
    _fill(past, present, focus, smallest=view.smallest(max(worker, before)))

    boxes = {box.name: box for box in past.boxes()}
    boxes.update((box.name, box) for box in present.boxes() if box.name in now.groups)
    others = others_box(now, present.shown, worker)
    rest = others.size - others_box(was, present.shown, before).size
    if abs(rest) >= NOTABLE_CHANGE:
        others = replace(others, growth=rest)
    return Picture(
        script=new.target.file or new.target.label,
        metric=metric,
        worker=worker,
        before=before,
        boxes=(*(_marked(box, was, now) for box in boxes.values()), others),
        arrows=tuple(_arrows(past, present)),
        focus=view.focus,
    )


def _fill(past: Outline, present: Outline, focus: str | None, smallest: int) -> None:
    """Give a box to the script, the focus, what changed most, and a few heavy groups for scale."""
    was, now = past.grouping, present.grouping
    names = list({**was.groups, **now.groups})
    first = list(filter(None, [_script_of(now)]))
    if focus:
        names = [name for name in names if _concerns(was, now, name, focus)]
        first += [name for name in names if is_within(name, focus)][:1]
    growth = _notable_growth(was, now, names, smallest)
    for_scale = _heaviest_unchanged(was, now, names, smallest)

    for rank, name in enumerate([*first, *growth, *for_scale]):
        if len(present.shown) >= present.room:
            break
        # What went or shrank is explained by the way on which it used to come.
        has_shrunk = growth.get(name, 0) < 0
        side = past if has_shrunk or name not in now.groups else present
        side.take(name, whole=rank <= _CONTEXT)
    # A box that the old worker brought in still needs its arrows in the new one.
    for name in list(present.shown):
        if name in now.groups:
            present.take(name)


def _notable_growth(
    was: Grouping, now: Grouping, names: list[str], smallest: int
) -> dict[str, int]:
    """The largest change comes first."""
    growth = {}
    for name in names:
        size = _size(now, name) - _size(was, name)
        if _change(was, now, name) and abs(size) >= smallest:
            growth[name] = size
    return {name: growth[name] for name in sorted(growth, key=lambda name: -abs(growth[name]))}


def _heaviest_unchanged(was: Grouping, now: Grouping, names: list[str], smallest: int) -> list[str]:
    same = [name for name in names if not _change(was, now, name) and _size(now, name) >= smallest]
    return sorted(same, key=lambda name: -_size(now, name))[:_CONTEXT]


def _script_of(grouping: Grouping) -> str | None:
    for node, module in enumerate(grouping.trace.modules):
        if module.name == SCRIPT:
            return grouping.names[node]
    return None


def _in_either(old: Trace, new: Trace, typed: str, option: str) -> str:
    name = resolve(old, typed)
    return name if modules_within(old, name) else require_loaded(new, typed, option)


def _with_script_of(was: Grouping, now: Grouping) -> Grouping:
    """The two scripts share a box, even under different file names."""
    old, new = _script_of(was), _script_of(now)
    if old is None or new is None or new in was.groups:
        return was
    groups = {new if name == old else name: group for name, group in was.groups.items()}
    return Grouping(was.trace, [new if name == old else name for name in was.names], groups)


def _concerns(was: Grouping, now: Grouping, name: str, focus: str) -> bool:
    """It is the focus, or came in behind it."""
    ways = (side.way_to(side.groups[name].head) for side in (was, now) if name in side.groups)
    return any(is_within(step, focus) for way in ways for step in way)


def _size(grouping: Grouping, name: str) -> int:
    return grouping.groups[name].size if name in grouping.groups else 0


def _change(was: Grouping, now: Grouping, name: str) -> Change | None:
    before, after = (name in g.groups and g.groups[name].modules > 0 for g in (was, now))
    if before != after:
        return "gained" if after else "lost"
    return "changed" if abs(_size(now, name) - _size(was, name)) >= NOTABLE_CHANGE else None


def _marked(box: Box, was: Grouping, now: Grouping) -> Box:
    change = _change(was, now, box.name)
    growth = _size(now, box.name) - _size(was, box.name)
    return replace(box, change=change, growth=growth if change else 0)


def _arrows(past: Outline, present: Outline) -> Iterator[Arrow]:
    was, now = past.grouping, present.grouping
    before, after = past.arrows(), present.arrows()
    had, has = _imports(was), _imports(now)

    def matters(arrow: Arrow) -> bool:
        return arrow.loads or _change(was, now, arrow.imported) is not None

    for arrow in filter(matters, after.values()):
        yield replace(arrow, change="gained") if _is_missing(arrow, had, was) else arrow
    for pair, arrow in before.items():
        if pair in after or not matters(arrow):
            continue
        if _is_missing(arrow, has, now):
            yield replace(arrow, change="lost")
        elif arrow.loads:
            yield arrow


def _is_missing(arrow: Arrow, imports: set[Pair], other: Grouping) -> bool:
    """True if the `other` worker, which makes these `imports`, has no such arrow."""
    if arrow.imported not in other.groups:
        return True
    if arrow.importer in ORIGINS.values():  # An origin is no module, and makes no imports.
        return False
    first_step = arrow.via[0] if arrow.via else arrow.imported
    return (arrow.importer, first_step) not in imports


def _imports(grouping: Grouping) -> set[Pair]:
    names, trace = grouping.names, grouping.trace
    pairs = {(names[e.importer], names[e.imported]) for e in trace.edges if e.importer >= 0}
    return pairs | {
        (names[m.parent], names[n]) for n, m in enumerate(trace.modules) if m.parent >= 0
    }
