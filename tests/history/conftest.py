import pytest

from tests.history.scene import Scene


@pytest.fixture
def make_scene(make_standin, tmp_path, monkeypatch):
    """The phone's CPU speed is given here; measuring it is tested with the replay app."""
    monkeypatch.setattr("tracemix.api.record_phone.cpu_speed", lambda phone: {"art/1": 1e8})
    return lambda **options: Scene(make_standin(**options), tmp_path)
