"""Has a process really ended?"""

import psutil


def is_gone(pid):
    """A zombie has ended: in a container there may be no one to reap it."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
