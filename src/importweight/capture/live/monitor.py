"""Decide when a job has shown enough, or is about to hang."""

import sys
import time
from contextlib import suppress

import psutil

from importweight.capture.live.processes import Child, Process, Sample, WorkerFactory
from importweight.capture.live.roster import Roster
from importweight.capture.live.unknown_children import find_unknown_children
from importweight.capture.process.membership import UNREADABLE
from importweight.capture.process.system import system
from importweight.model.live import SERVERS
from importweight.model.sizes import MIB

_SETTLE_SECONDS = 0.3  # A waiting worker may be about to get its task.
_SENDER_SECONDS = 1.0  # A sender that is still alive by then is taken to wait for its receiver.
_FALLOUT_SECONDS = 2.0  # For a job that is not held to print its own error.
_QUIET_SECONDS = 5.0  # A plain process may never send anything.
_SERVING_SECONDS = 1.0  # An app may go on loading in a thread, and a server starting workers.
_IDLE_SHARE = 0.1  # Of one CPU.
_LAGGING_RANK_SECONDS = 30.0
_SETTING_UP_SECONDS = 120.0  # Enough to scan the labels of a validation set.
_HOPELESS = ("large-payload", "descriptor-limit", "worker-timeout")
_WEIGH_SECONDS, _LONG_RUN_WEIGH_SECONDS = 0.25, 1.0


class JobMonitor:
    """`results` is how many each worker may make, or None for all."""

    def __init__(self, roster: Roster, results: int | None) -> None:
        self.roster = roster
        self.results = results
        self.ranks_at_once = 1
        self.helpers = Sample(0, 0)
        """The most that launchers, fork servers and unknown children held together."""
        self.shared_memory = 0
        """The most that one process held. A sum would count what they share many times."""
        self.vanished: Child | None = None
        self._settled_at: float | None = None
        self._weighed_at = self._shared_weighed_at = 0.0
        self._grew_at: dict[Process, float] = {}
        self._gone_at: dict[Process, float] = {}
        self._busy_at = time.monotonic()
        self._cpu_seconds: dict[Process, float] = {}

    def should_stop(self) -> bool:
        now = time.monotonic()
        self._weigh_if_due(now)
        if self._is_doomed(now):
            return True
        if self.results is None:
            return False
        # Workers that come before training are let through, and so never end the run.
        children = [child for child in self.roster.children() if not child.purpose]
        if self._has_enough(children) or self._is_idle(now):
            return True
        if not self._is_settled(children, now):
            self._settled_at = None
            return False
        self._settled_at = self._settled_at or now
        return now - self._settled_at > self._seconds_to_wait(children, now)

    def _weigh_if_due(self, now: float) -> None:
        """A job that runs to its end is weighed less often, so that we do not slow it."""
        if now - self._weighed_at > (_WEIGH_SECONDS if self.results else _LONG_RUN_WEIGH_SECONDS):
            self.weigh()
        if now - self._shared_weighed_at > _LONG_RUN_WEIGH_SECONDS:
            self.weigh_shared_memory()

    def _seconds_to_wait(self, children: list[Child], now: float) -> float:
        """How long a job whose workers have all settled may still show us something new."""
        if self._may_start_more_loaders(now):
            return _SETTING_UP_SECONDS
        ready_ranks = {c.factory.parent for c in children if c.process and c.process.results}
        if 0 < len(ready_ranks) < self.roster.expected_ranks():
            return _LAGGING_RANK_SECONDS
        # Whether a sender ends before its tensors are received shows only if it goes on.
        if any(child.process and child.process.keeps_back for child in children):
            return _SENDER_SECONDS
        return _SETTLE_SECONDS

    def _may_start_more_loaders(self, now: float) -> bool:
        """A parent that is still busy, and has not yet asked its loader for a batch."""
        if now - self._busy_at > _QUIET_SECONDS:
            return False
        parents = {factory.parent for factory in self.roster.factories()}.difference(self._gone_at)
        return any(each.is_setting_up and not each.would_train for each in parents)

    def weigh(self) -> None:
        """Look from outside at those that do not report: parents, launchers and quiet workers."""
        before, now = self._weighed_at, time.monotonic()
        self._weighed_at, clock = now, time.time()
        workers = {child.process for child in self.roster.children()}
        parents = {factory.parent for factory in self.roster.factories()}
        helpers, weights = [], {}
        for process in self.roster.by_pid.values():
            if process in self._gone_at:
                continue
            weight = _weigh(process, process in workers)
            if weight is None:
                self._gone_at[process] = now
                continue
            process.seen_at, weights[process] = clock, weight
            self._note_activity(process, weight, before, now)
            if process not in workers and process not in parents and _is_helper(process, parents):
                helpers.append(process)
        helpers += [each for each in find_unknown_children(self.roster) if each in weights]
        if ranks := [each for each in parents - set(self._gone_at) if not _launches(each)]:
            self.ranks_at_once = max(self.ranks_at_once, len(ranks))
            private = sum(max(weights[each].private, 0) for each in set(helpers))
            commit = sum(max(weights[each].commit, 0) for each in set(helpers))
            self.helpers = self.helpers.most(Sample(private, commit))

    def _note_activity(self, process: Process, weight: Sample, before: float, now: float) -> None:
        """The job is busy while any process computes or grows."""
        if self._look_closer(process) > (now - before) * _IDLE_SHARE:
            self._busy_at = now
        if weight.exceeds(process.outside, MIB):
            self._grew_at[process] = self._busy_at = now
        process.outside = process.outside.most(weight)
        if process.state == "serving":
            self._follow_until_quiet(process, weight, now)

    def _follow_until_quiet(self, process: Process, weight: Sample, now: float) -> None:
        since = max(process.changed_at, self._grew_at.get(process, 0))
        if process.at_rest and now - since > _SERVING_SECONDS:
            return
        before = process.at_rest or process.last
        # A figure counts only if it can be read both from inside and from outside.
        private = weight.private if min(before.private, weight.private) >= 0 else before.private
        commit = weight.commit if min(before.commit, weight.commit) >= 0 else before.commit
        process.at_rest = process.last._replace(private=private, commit=commit)
        if process.at_rest.exceeds(before, MIB):
            self._grew_at[process] = now

    def _look_closer(self, process: Process) -> float:
        """Note its command line, and return the CPU time that it took since the last look."""
        before = self._cpu_seconds.get(process, 0.0)
        with suppress(*UNREADABLE):
            handle = psutil.Process(process.pid)
            process.arguments = process.arguments or " ".join(handle.cmdline())
            self._cpu_seconds[process] = sum(handle.cpu_times()[:2])
        return self._cpu_seconds.get(process, 0.0) - before

    def _is_idle(self, now: float) -> bool:
        """A job with only unknown children has shown enough once all of it is at rest."""
        if now - self._busy_at < _QUIET_SECONDS or self.roster.children():
            return False
        unknown = find_unknown_children(self.roster)
        may_load = any(each.loader_modules for each in self.roster.processes if each not in unknown)
        return not may_load and any(each not in self._gone_at for each in unknown)

    def weigh_shared_memory(self) -> None:
        for process in set(self.roster.by_pid.values()).difference(self._gone_at):
            with suppress(*UNREADABLE):
                size = system.weigh_shared_memory(psutil.Process(process.pid))
                self.shared_memory = max(self.shared_memory, size)
        self._shared_weighed_at = time.monotonic()

    def _is_doomed(self, now: float) -> bool:
        held = self.results == 1
        for fault in self.roster.faults:
            hangs = fault.event.kind == "unstarted" and now - fault.at > _FALLOUT_SECONDS
            if held or hangs or fault.event.kind in _HOPELESS:
                return True
        for factory in self.roster.factories():
            if _lacks_descriptors(factory):
                return True
            for child in factory.children if held or factory.kind == "Pool" else ():
                failed_at = child.failed_at or (held and self._vanished_at(child))
                if failed_at and now - failed_at > _FALLOUT_SECONDS:
                    self.vanished = child
                    return True
        return False

    def _vanished_at(self, child: Child) -> float | None:
        process = child.process
        if process is None or child.stopped or process.state == "ended":
            return None
        return None if child.factory.parent in self._gone_at else self._gone_at.get(process)

    def _has_enough(self, children: list[Child]) -> bool:
        """Workers that are started anew each epoch may never make that many themselves."""
        assert self.results is not None
        processes = [child.process for child in children if child.process]
        at_once = max((len(child.alive_with or ()) for child in children), default=0)
        restarted = any(each.state == "ended" and each.results for each in processes)
        made = sum(each.results for each in processes)
        return restarted and made >= self.results * at_once * self.ranks_at_once

    def _is_settled(self, children: list[Child], now: float) -> bool:
        """True if some process is held, and no worker is still on its way to a result."""
        states = set()
        if any(each.would_train for each in self.roster.processes):
            states.add("held")
        for child in children:
            process = child.process
            if _is_being_started(child):
                return False
            if process is None or process in self._gone_at or child.factory.kind == "Manager":
                if self._vanished_at(child):
                    return False  # `_is_doomed` reports it, once the parent has had time to react.
                continue
            states.add("held" if self._is_quiet(child, process, now) else process.state)
        return "held" in states and states <= {"held", "waiting", "ended"}

    def _is_quiet(self, child: Child, process: Process, now: float) -> bool:
        """A server's worker or a plain process may never send a result, so rest stands for one."""
        at_rest_for = now - max(process.changed_at, self._grew_at.get(process, 0))
        if process.state == "serving":
            return at_rest_for > _SERVING_SECONDS
        is_plain_and_busy = child.factory.kind == "Process" and process.state == "busy"
        return is_plain_and_busy and at_rest_for > _QUIET_SECONDS


def _is_being_started(child: Child) -> bool:
    """Its parent has not come back from starting it, or it has yet to say a word."""
    return child.alive_with is None or (child.process is None and not child.stopped)


def _lacks_descriptors(factory: WorkerFactory) -> bool:
    for process in filter(None, (child.process for child in factory.children)):
        result = process.result
        if result and 0 < result.descriptor_limit <= result.tensors * max(factory.kept, 1):
            return True
    return False


def _launches(process: Process) -> bool:
    return any(factory.makes_ranks for factory in process.factories.values())


def _is_helper(process: Process, parents: set[Process]) -> bool:
    """A launcher stands above a rank, and a fork server holds what its workers share."""
    with suppress(*UNREADABLE):
        if "forkserver import main" in " ".join(psutil.Process(process.pid).cmdline()):
            return process.state == "starting" and not process.traced
        above = (each.pid for rank in parents for each in psutil.Process(rank.pid).parents())
        return process.pid in above
    return False


def _unshared(handle: psutil.Process) -> int:
    """It is slow to read."""
    if sys.platform == "linux":
        return system.weigh_forked(handle)
    return int(handle.memory_full_info().uss)


def _weigh(process: Process, is_worker: bool) -> Sample | None:
    try:
        handle = psutil.Process(process.pid)
        if handle.status() == psutil.STATUS_ZOMBIE:
            return None
        private, commit = system.weigh(handle)
        factory = process.child.factory if process.child else None
        if is_worker and factory and factory.method != "spawn" and private is not None:
            needed = factory.kind in ("Process", *SERVERS) and not process.results
            private = min(private, _unshared(handle)) if needed else 0
        elif process.is_forked and not (factory or process.children) and private is not None:
            private = min(private, _unshared(handle))
    except psutil.NoSuchProcess:
        return None
    except UNREADABLE:
        return Sample()
    return Sample(-1 if private is None else private, -1 if commit is None else commit)
