import json

import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.replayer.traces import cpu, row, tangled_traces
from tests.traces.make import trace_of
from tracemix import UserError, read_trace, write_trace
from tracemix.traces.file import METADATA_KEY
from tracemix.traces.table import COLUMNS


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("traces") / "t.parquet"


@given(tangled_traces(least=0))
def test_a_trace_reads_back_whole_and_opens_in_pandas(path, trace):
    write_trace(trace, path)
    again = read_trace(path)
    assert again.meta == trace.meta
    assert again.actions.to_dict("list") == trace.actions.to_dict("list") == pd.read_parquet(path).to_dict("list")
    assert tuple(again.actions) == COLUMNS


@given(st.data())
def test_a_damaged_file_is_refused_or_reads_the_same(path, data):
    trace = trace_of([row(n, "file_write", f"data/f{n % 5}", n * 977) for n in range(200)])
    whole = write_trace(trace, path).path.read_bytes()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    at = data.draw(st.integers(0, footer - 1))
    path.write_bytes(data.draw(st.sampled_from([whole[:at], whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :]])))
    try:
        assert read_trace(path).actions.equals(trace.actions)
    except UserError as error:
        assert str(path) in str(error)


def test_a_newer_format_asks_for_an_upgrade(path):
    table = pq.read_table(write_trace(trace_of([cpu(0, 1)]), path).path)
    meta = {**json.loads(table.schema.metadata[METADATA_KEY]), "format": 99, "unknown": 1}
    pq.write_table(table.replace_schema_metadata({METADATA_KEY: json.dumps(meta)}), path)
    with pytest.raises(UserError, match=r"version 99.*Upgrade"):
        read_trace(path)


def test_a_name_that_was_filtered_out_is_not_stored(path):
    trace = trace_of([row(0, "file_read", "data/secret"), cpu(1, 1)])
    write_trace(trace.where(trace.is_kind("cpu")), path)
    assert list(read_trace(path).names("resource")) == [""]


@pytest.mark.parametrize(("wrong", "message"), [({"t_ns": -1}, "t_ns holds -1"), ({"kind": "file_red"}, "'file_read'")])
def test_impossible_rows_are_refused(wrong, message):
    with pytest.raises(UserError, match=message):
        trace_of([{**cpu(0, 1), **wrong}])
