"""What the programs are built from."""

from textwrap import dedent, indent

from support.lean_programs import library


def work(source, **files):
    """`data.py`, whose `rare` runs only for samples that a trial of two results does not reach."""
    load = "\ndef load(n):\n    return rare(n) if n in (2, 4) else n\n"
    return {"data": dedent(source) + load, **files}


def heavy(name, source):
    """A library of 20 MiB with that source, as an entry for `Program.libraries`."""
    return {name: library(name, more=source)}


def script(body, top=""):
    """`train.py` with that main part, in which `spawn` is the context."""
    return (
        "import multiprocessing\nimport data\nimport trainer\n"
        + dedent(top)
        + "\ndef main():\n    spawn = multiprocessing.get_context('spawn')\n"
        + indent(dedent(body), "    ")
        + "\nif __name__ == '__main__':\n    main()\n"
    )
