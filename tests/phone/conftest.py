"""A stand-in phone that is ready for replays."""

import pytest

from tracemix.device.phone import open_phone
from tracemix.replayer.phone import launch, speed


@pytest.fixture
def phone(standin, monkeypatch):
    """The stand-in, with a speed already kept and no rests around unplugged runs. It must end as it began."""
    monkeypatch.setattr(launch, "SETTLE_S", 0)
    monkeypatch.setattr(launch, "MARGIN_S", 1)
    with open_phone() as held:
        speed.kept(held.folder / "cpu-speed-art-1.json", lambda: {speed.RUNTIME: 5e8})
    before = standin.android.snapshot()
    yield standin
    assert standin.android.snapshot() == before
    assert standin.app.jobs() == []
    assert list(standin.path("/data/local/tmp").iterdir()) == []
    assert list(standin.path("/data/data").glob("*/dummies")) == []
