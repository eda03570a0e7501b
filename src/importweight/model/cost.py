"""What something costs a process: memory of two kinds, and time."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Metric = Literal["private", "commit"]


class Cost(Struct, frozen=True):
    """A field is None where the system cannot measure it."""

    private_bytes: int | None
    commit_bytes: int | None
    seconds: float

    def size(self, metric: Metric) -> int:
        return (self.private_bytes if metric == "private" else self.commit_bytes) or 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            _combine(self.private_bytes, other.private_bytes, 1),
            _combine(self.commit_bytes, other.commit_bytes, 1),
            self.seconds + other.seconds,
        )

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(
            _combine(self.private_bytes, other.private_bytes, -1),
            _combine(self.commit_bytes, other.commit_bytes, -1),
            self.seconds - other.seconds,
        )

    def zero(self) -> "Cost":
        """No cost, with the same fields unmeasured."""
        return self - self

    def total(self, costs: Iterable["Cost"]) -> "Cost":
        """The sum of `costs`, with the same fields unmeasured as here."""
        return sum(costs, self.zero())

    def for_report(self) -> "Cost":
        """Without the negatives that freed memory causes, and rounded to a microsecond."""
        return Cost(
            self.private_bytes and max(self.private_bytes, 0),
            self.commit_bytes and max(self.commit_bytes, 0),
            round(max(self.seconds, 0.0), 6),
        )


def _combine(left: int | None, right: int | None, sign: int) -> int | None:
    return None if left is None or right is None else left + sign * right
