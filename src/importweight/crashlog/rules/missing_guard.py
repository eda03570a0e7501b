"""Module-level code that starts workers, and so runs again in each of them."""

from collections.abc import Iterator

from importweight.crashlog.reader.log import Log
from importweight.crashlog.reader.stacks import RUNS_SCRIPT, places
from importweight.crashlog.rules import signs
from importweight.crashlog.rules.suspicion import Suspicion, evidence
from importweight.findings.catalogue import cure_for

_REFUSES = places("spawn:_check_not_importing_main")
_CAUSE = "Module-level code starts workers, so each worker does so too when it imports the script."
_CURE = cure_for("missing-guard")
_REFUSAL = (
    r"^(?:An attempt has been made to start a new process|current process has finished its boot"
    r"|The \"freeze_support\(\)\" line can be omitted|is not going to be frozen to produce)"
)


def find(log: Log) -> Iterator[Suspicion]:
    for failure in log.failures:
        stack = failure.stack
        reruns = stack.find(RUNS_SCRIPT)
        refused = failure.says("attempt has been made to start a new process|bootstrapping phase")
        by_library = reruns and failure.says("if __name__ == .__main__")
        if refused or by_library or stack.find(_REFUSES):
            cause = _CAUSE
        elif reruns and failure.says("context has already been set"):
            cause = "Module-level code sets the start method, which a worker already has."
        elif reruns and not stack.tangled and stack.find(signs.LAUNCHES):
            cause = _CAUSE
        else:
            continue
        modules = [frame for frame in stack.by_function.get("module", ()) if frame.first_party]
        frame = modules[-1] if modules else None
        shown = evidence(failure, reruns, frame)
        yield Suspicion("missing-guard", "certain", cause, _CURE, shown, frame)
    if rest := log.transcript.says(_REFUSAL):
        yield Suspicion("missing-guard", "certain", _CAUSE, _CURE, (rest,))
