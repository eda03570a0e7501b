"""`python -m benchmarks [NAME...]`: run the benchmarks, and say which targets hold."""

import sys
from importlib import import_module

NAMES = (
    "startup",
    "overhead",
    "profilers",
    "scaling",
    "large",
    "throughput",
    "lean",
    "trial",
    "commit",
    "advice",
    "check",
    "review",
    "explain",
    "memory",
)


def main(names: list[str]) -> None:
    if unknown := set(names) - set(NAMES):
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(NAMES)}.")
    print("| What | Measured | Target | |\n|---|---:|---:|---|")
    for name in names or NAMES:
        for what, measured, target in import_module(f"benchmarks.{name}").run():
            if target is None:
                print(f"| {what} | {measured:.2f} | | |", flush=True)
            else:
                verdict = "holds" if measured <= target else "MISSED"
                print(f"| {what} | {measured:.2f} | {target:.3g} | {verdict} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
