"""What an outside recording says of a run leaves out the engine's preparation, and loses nothing at the edges."""

import pytest

from tests.replayer.traces import row
from tests.traces.make import MS, S, trace_of
from tracemix.api.targets import keep_recording, observed_between
from tracemix.traces.totals import totals

pytestmark = pytest.mark.alone

PREPARED, ZERO = 103 * S, 104 * S


def written(folder, samples, first_write_ms, prepared_ns=PREPARED):
    """`samples` are five seconds each from 100 s on the engine's clock. The run lasts 8 s."""
    rows = [row(5000 * n, "file_write", "data/sampled", amount, dur=5000) for n, amount in enumerate(samples)]
    keep_recording(trace_of(rows), 100 * S, folder)
    replayed = trace_of([row(first_write_ms, "file_write", "data/f1", 700)], duration_ns=8000 * MS)
    observed = observed_between(folder, replayed, prepared_ns, ZERO)
    return totals(observed)["file_write"]["amount"], observed.meta.notes


def test_a_sample_of_the_dummy_files_alone_is_left_out(tmp_path):
    assert written(tmp_path, [10**9, 300, 400], first_write_ms=2000) == (700, [])


def test_a_sample_of_both_makes_the_writes_not_recorded(tmp_path):
    amount, notes = written(tmp_path, [10**9, 300, 400], first_write_ms=500)
    assert amount is None
    assert "dummy files" in notes[0]


@pytest.mark.parametrize("samples", [[700, 0, 0], [100, 200, 400]])
def test_samples_at_the_edges_count_whole_once_the_dummy_files_are_past(tmp_path, samples):
    assert written(tmp_path, samples, first_write_ms=500, prepared_ns=99 * S) == (700, [])
