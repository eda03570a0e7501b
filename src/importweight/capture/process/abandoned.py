"""End a job whose supervisor was killed. A session's guard runs this as a program."""

import sys
from functools import partial
from pathlib import Path

from importweight.capture.process.membership import Membership
from importweight.capture.process.posix import session_members
from importweight.capture.process.put_back import clear_away
from importweight.capture.process.stopping import await_end, kill_job


def end_job(leader: int, born: float, folder: Path) -> None:
    """The session's id cannot go to another process while any of the job is still in it."""
    await_end(kill_job(Membership(partial(session_members, leader), str(folder), born)))
    clear_away(folder)


if __name__ == "__main__":
    end_job(int(sys.argv[1]), float(sys.argv[2]), Path(sys.argv[3]))
