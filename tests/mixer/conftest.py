import pytest

from tests.mixer.apps import chat, viewer
from tracemix.traces import library
from tracemix.traces.file import write_trace


@pytest.fixture(scope="session")
def pantry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pantry")
    for name, trace in {"viewer": viewer(), "chat": chat(), "sync": chat(shown_s=0)}.items():
        write_trace(trace, folder / f"{name}.parquet")
    return folder


@pytest.fixture
def here(pantry, tmp_path, monkeypatch):
    """The working folder, which holds the made-up apps."""
    for path in pantry.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def small_library(tmp_path, monkeypatch):
    """The ready profiles, with made-up apps under the library's names."""
    folder = tmp_path / "library"
    folder.mkdir()
    for path in library.bundled(".yaml").values():
        (folder / path.name).write_bytes(path.read_bytes())
    workloads = dict.fromkeys(("browsing", "maps", "streaming", "photos"), viewer())
    for name, trace in (workloads | {"messaging": chat(), "mail": chat(shown_s=0)}).items():
        write_trace(trace, folder / f"{name}.parquet")
    monkeypatch.setattr(library, "FOLDER", folder)
