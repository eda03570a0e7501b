"""A finding: one way in which workers fail or waste, with its place and its cure."""

from typing import Literal

from msgspec import Struct

from importweight.model.cost import Cost

Severity = Literal["error", "warning", "note"]
Code = Literal[
    "memory-limit",
    "deferrable-import",
    "missing-guard",
    "module-level-work",
    "native-threads",
    "optional-backend",
    "writable-sections",
    "worker-respawn",
    "large-payload",
    "unpicklable",
    "missing-in-worker",
    "descriptor-limit",
    "shared-memory-limit",
    "sender-gone",
    "copy-on-read",
    "cuda-in-worker",
    "worker-count",
    "worker-died",
    "worker-timeout",
    "unsafe-fork",
    "frozen-program",
    "shadowed-module",
    "threads-forbidden",
    "serial-start",
    "worker-growth",
    "workers-pile-up",
    "workers-on-one-core",
    "forkserver-preload",
    "inherited-handle",
    "device-tensor",
    "socket-path-limit",
    "shared-memory-manager",
]


class Finding(Struct, frozen=True):
    code: Code
    severity: Severity
    file: str | None
    line: int | None
    message: str
    """The cause, then the cure."""
    saves: Cost | None = None
