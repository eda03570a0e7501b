"""What only a real job can show."""

from msgspec import Struct


class Job(Struct, frozen=True):
    ranks: int
