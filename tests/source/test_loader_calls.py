"""A call makes a loader because of what its name stands for."""

import pytest

from importweight.source.entries.loader_calls import find_loader_calls
from importweight.source.entries.names import Resolver
from importweight.source.project import Project

OWN = """
    from torch.utils.data import DataLoader as Reexported

    class Batches(Reexported):
        pass

    class CsvDataLoader:
        pass

    def makeDataLoader(rows, num_workers):
        return rows
"""


@pytest.mark.parametrize(
    ("head", "call", "is_loader"),
    [
        ("from torch.utils.data import DataLoader as DL", "DL([], num_workers=2)", True),
        ("from torch.utils.data import *", "DataLoader([], **options)", True),
        ("import monai.data", "monai.data.ThreadDataLoader([], num_workers=2)", True),
        ("from own import Batches", "Batches([], num_workers=2)", True),
        ("from own import CsvDataLoader", "CsvDataLoader([], num_workers=2)", False),
        ("from own import makeDataLoader", "makeDataLoader([], num_workers=2)", False),
        ("from csv import reader as DataLoader", "DataLoader([], **options)", False),
        ("from torch.utils.data import DataLoader", "DataLoader([], num_workers=0)", False),
    ],
)
def test_loaders_and_their_look_alikes(project, head, call, is_loader):
    project.write(own=OWN, train=f"{head}\n{call}\n")
    sources = Project(project.root, [str(project.root)])
    script = sources.read(project.root / "train.py", "train")
    calls = find_loader_calls(Resolver(sources, script), script)
    assert [each.lineno for each in calls] == ([2] if is_loader else [])
