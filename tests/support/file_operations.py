"""Random file operations. It is copied into a project, and runs on every supported Python."""

import io
import logging
import os
import pathlib
import random
import shutil
import sys

NAMES = ("a", "b", "c")
kept_open = []


def pick(chance):
    return os.path.join("tree", *[chance.choice(NAMES) for _ in range(chance.choice((1, 2, 2, 3)))])


def through_open(chance, path, other, data):
    mode = chance.choice(("wb", "ab", "r+b", "xb", "w+b", "a+b"))
    file = open(path, mode, chance.choice((0, -1)))  # noqa: SIM115
    file.write(data)
    file.flush()
    if chance.random() < 0.2:
        file.truncate(chance.randrange(20))
    if chance.random() < 0.2 and sys.platform != "win32":
        kept_open.append(file)
    else:
        file.close()


def through_descriptor(chance, path, other, data):
    more = chance.choice((0, os.O_TRUNC, os.O_APPEND)) | chance.choice((0, os.O_CREAT))
    descriptor = os.open(path, os.O_WRONLY | more, 0o666)
    os.write(descriptor, data)
    os.close(descriptor)


def through_raw_file(chance, path, other, data):
    with io.FileIO(path, "w") as file:
        file.write(data)


def through_logging(chance, path, other, data):
    handler = logging.FileHandler(path, chance.choice("wa"))
    handler.emit(logging.makeLogRecord({"msg": data.decode()}))
    handler.close()


def save_and_rename(chance, path, other, data):
    pathlib.Path(path + ".part").write_bytes(data)
    os.replace(path + ".part", path)


OPERATIONS = [
    through_open,
    through_open,
    through_descriptor,
    through_raw_file,
    through_logging,
    save_and_rename,
    lambda chance, path, other, data: pathlib.Path(path).write_text(data.decode()),
    lambda chance, path, other, data: pathlib.Path(path).touch(),
    lambda chance, path, other, data: pathlib.Path(path).unlink(),
    lambda chance, path, other, data: pathlib.Path(path).replace(other),
    lambda chance, path, other, data: os.rename(path, other),
    lambda chance, path, other, data: os.remove(path),
    lambda chance, path, other, data: os.rmdir(path),
    lambda chance, path, other, data: os.makedirs(path),
    lambda chance, path, other, data: os.truncate(path, chance.choice((0, 3, 90))),
    lambda chance, path, other, data: shutil.rmtree(path),
    lambda chance, path, other, data: shutil.move(path, other),
    lambda chance, path, other, data: shutil.copy2(path, other),
]


def die_after(calls):
    """End this process in the middle of whatever it is doing, the probe's own work included."""
    left = [calls]

    def count(frame, event, argument):
        if event == "c_return":
            left[0] -= 1
            if left[0] < 0:
                os._exit(9)

    sys.setprofile(count)


def run(seed, dies=False):
    """Returns what each operation did, as far as the program itself can tell."""
    chance, seen = random.Random(seed), []
    if dies:
        die_after(random.Random(seed).randrange(2500))
    for number in range(60):
        operation, path, other = chance.choice(OPERATIONS), pick(chance), pick(chance)
        try:
            operation(random.Random(chance.random()), path, other, b"<%d>" % number)
            seen.append("done")
        except OSError as error:
            seen.append(type(error).__name__)
    sys.setprofile(None)
    return seen + sorted(path.as_posix() for path in pathlib.Path("tree").rglob("*"))
