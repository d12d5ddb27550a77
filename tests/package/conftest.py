from pathlib import Path

import pytest
from matplotlib.figure import Figure


@pytest.fixture
def no_drawing(monkeypatch):
    """Drawing takes most of a short command's time, and has tests of its own."""
    monkeypatch.setattr(Figure, "savefig", lambda _, to, **__: hasattr(to, "write") or Path(to).touch())
