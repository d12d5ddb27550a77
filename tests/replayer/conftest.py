import itertools

import pytest

import tracemix


@pytest.fixture
def replay(tmp_path):
    """Replays a trace on this computer, without the report."""
    numbers = itertools.count()

    def run(trace, **options):
        options = {"device": "local", "report": False, **options}
        return tracemix.replay(trace, tmp_path / f"run{next(numbers)}", **options)

    return run
