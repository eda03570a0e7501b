"""Real jobs whose workers weigh themselves, and running them under `importweight run`."""

import sys

from support.projects import heavy

# Each worker writes its own private memory to a file, just before it returns a result.
WORK = (
    heavy(30)
    + """

def weigh(index=0):
    import os
    if os.path.exists("/proc/self/smaps_rollup") and not os.path.exists("own%d" % os.getpid()):
        forked = os.environ.get("FORKED")
        name, field = ("smaps_rollup", "Private_Dirty:") if forked else ("status", "RssAnon:")
        global BALLAST
        BALLAST = b"y" * (40 << 20)
        with open("/proc/self/" + name) as file:
            size = next(int(row.split()[1]) * 1024 for row in file if row.startswith(field))
        with open("own%d" % os.getpid(), "w") as file:
            file.write(str(size))
    return index


def put(queue):
    queue.put(weigh())


class Clips:
    def __len__(self):
        return 24

    def __getitem__(self, index):
        return weigh(index)
"""
)


def script(body, head=""):
    """A guarded script whose main() is `body`, from line 4 on."""
    lines = "".join(f"    {line}\n" for line in body.split("\n"))
    return (
        f"import multiprocessing as mp, os, sys, time\n{head or 'import work'}\ndef main():\n{lines}"
        "    open('trained', 'w').close()\nif __name__ == '__main__':\n    main()\n"
    )


def run(project, *flags, command=("train.py",), python=sys.executable, **options):
    return project.report("run", *flags, "--", python, *command, **options)


def own_sizes(project):
    return [int(path.read_text()) for path in project.root.glob("own*")]


def finding(report, code):
    (found,) = [each for each in report["findings"] if each["code"] == code]
    return found
