"""The ways in which a log is changed between the crash and the bug report."""

import html
import json
import re
import textwrap


def _each_line(prefix):
    return lambda log: "".join(
        prefix.format(n=n) + line for n, line in enumerate(log.splitlines(1))
    )


def markdown(log):
    log = re.sub(r"<\w[^<>\n]*>", "", log).replace("\\__init__", "_init_")
    log = log.replace("\\_", "_")
    log = re.sub(r"__(\w+?)__", r"\1", log)
    return "\n".join(line.strip() for line in log.splitlines())


def issue_page(log):
    return (
        "# Crash at the start of training\n\nI thought it was a MemoryError or too many open "
        "files, but it is the same with `if __name__ == '__main__':`.\n\n```python\n"
        "try:\n    train()\nexcept MemoryError:\n    raise RuntimeError('cannot pickle')\n```\n\n"
        f"```\n{log}\n```\n\nMaybe related to RuntimeError: received 0 items of ancdata?\n"
    )


def folded(log):
    lines = log.splitlines()
    return "\n".join(line[at : at + 100] for line in lines for at in range(0, len(line) or 1, 100))


def mailed(log):
    return "\n".join(
        "> " + part
        for line in log.splitlines()
        for part in textwrap.wrap(line, 72, break_long_words=False, break_on_hyphens=False) or [""]
    )


def powershell(log):
    first, _, rest = log.partition("\n")
    return (
        f"python : {first}\nAt line:1 char:1\n+ ~~~~~~~~\n"
        f"    + CategoryInfo          : NotSpecified: ({first}:String) [], RemoteException\n"
        f"    + FullyQualifiedErrorId : NativeCommandError\n\n{rest}"
    )


IN_THE_TERMINAL = {
    "none": lambda log: log,
    "colours": lambda log: re.sub(r'("[^"\n]*"|\d+|\w+Error)', "\x1b[1;35m\\1\x1b[0m", log),
    "powershell": powershell,
    "progress bar": lambda log: " 3%|#  | 3/99\r 4%|#  | 4/99 [00:01<00:09, 9.1it/s]" + log,
    "training": lambda log: "step 1 loss 0.3 MeanSquaredError: 0.2\n" * 50 + log,
}
ON_THE_WAY = {
    "none": lambda log: log,
    "rank": _each_line("[rank3]: "),
    "timestamps": _each_line("2031-02-03T04:05:06.{n:06}Z "),
    "compose": _each_line("trainer-1  | "),
    "slurm": _each_line("12: "),
    "ray": _each_line("(Trainer pid=4242) "),
    "syslog": _each_line("Feb  3 04:05:06 gpu7 python[{n}]: "),
    "logger": _each_line("[2031-02-03, 04:05:06 UTC] {{subprocess.py:93}} INFO - "),
    "json lines": lambda log: "".join(json.dumps({"log": x}) + "\n" for x in log.splitlines(1)),
}
IN_THE_REPORT = {
    "none": lambda log: log,
    "markdown": markdown,
    "issue page": issue_page,
    "quoted twice": _each_line("> > "),
    "html": lambda log: html.escape(log).replace("  ", "&nbsp; ").replace("\n", "<br>\n"),
    "smart quotes": lambda log: re.sub(r'"([^"\n]*)"', "\u201c\\1\u201d", log),
    "double spaced": lambda log: log.replace("\n", "\n\n"),
    "first line lost": lambda log: log.partition("\n")[2],
}
FOLDS = {"console": folded, "mail": mailed}
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gbk")


def interleaved(logs, random):
    """Mix logs as processes do that write a line, or its text and its end, at a time."""
    queues = []
    for log in logs:
        writes = []
        for line in log.splitlines(keepends=True):
            whole = line.lstrip().startswith(("File ", "Traceback"))
            writes += [line] if whole else filter(None, re.split(r"(^ +|(?<=Error): |\n)", line))
        queues.append(writes[::-1])
    mixed = []
    while queues := [queue for queue in queues if queue]:
        queue = random.choice(queues)
        mixed += [queue.pop() for _ in range(min(len(queue), random.randint(1, 4)))]
    return "".join(mixed)
