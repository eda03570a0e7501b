import os

import pytest


@pytest.fixture
def libraries(project, monkeypatch):
    """What a test writes under site-packages counts as installed."""
    monkeypatch.setenv("PYTHONPATH", str(project.root / "site-packages"), prepend=os.pathsep)
