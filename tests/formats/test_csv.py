import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tracemix
from tests.formats.build import imported, rows_of
from tests.traces.make import trace_of
from tracemix.errors import UserError
from tracemix.recorder.formats.delimited import find_table, numbers, text_batches
from tracemix.traces.events import with_sequences
from tracemix.traces.table import KINDS, Source

CLEAN = "t_ns,kind,amount\n0,cpu,1500000\n2000000,file_write,4096\n3000000,net_send,\n"


def test_defaults(tmp_path):
    trace = imported(tmp_path, CLEAN, keep_names=False)
    assert rows_of(trace, "dur_ns", "resource", "amount", "offset") == [
        (1500000, "", 1500000, -1),
        (0, "data/f1", 4096, -1),
        (0, "tcp/c1", 0, -1),
    ]
    assert set(trace.meta.sources) == {"cpu", "file_write", "net_send"}
    assert min(rows_of(trace, "sequence")) == 0
    assert rows_of(imported(tmp_path, "t_ns,dur_ns,kind\n0,70,cpu\n"), "amount") == [70]


def test_one_app_typed_in_two_ways(tmp_path):
    assert (
        rows_of(imported(tmp_path, "t_ns,kind,app\n0,cpu,Chat\n1,cpu,chat\n2,cpu,chat\n3,cpu,\n"), "app")
        == ["chat"] * 4
    )


def test_numbered_labels_stay_and_names_go(tmp_path):
    text = (
        "t_ns,kind,resource\n0,file_open,/home/me/x.jpg\n1,file_open,data/f1.db\n2,net_send,UDP/c7\n3,net_send,a.org\n"
    )
    found = rows_of(imported(tmp_path, text, keep_names=False), "resource")
    assert found == ["data/f2.jpg", "data/f1.db", "udp/c7", "tcp/c1"]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t").upper(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "My run, of each kind\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
        "sep=;\nt_ns;kind;amount\n0;cpu;1.500.000\n2.000.000;File write;4.096\n3000000,0;net_send\n",
        't_ns, kind, amount,\n3e6, "net_send"\n0, cpu, "1,500,000"\n2000000.0, file_write, 4096,,\n',
        ",t_ns,kind,amount\n0,0,cpu,1500000.0\n1,2000000,file_write,4096.0\n2,3000000,net_send,NaN\n",
        "t_ns,kind,amount\n1700000000000000001,cpu,1500000\n1700000000002000001,file_write,4096\n"
        "1700000000003000001,net_send,\n",
    ],
    ids=range(8),
)
def test_as_people_save_it(tmp_path, text):
    pd.testing.assert_frame_equal(
        imported(tmp_path, text).actions, imported(tmp_path, CLEAN).actions, check_categorical=False
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t_ns,kind\n0,cpu\n\n5,file_wirte\n", "line 4: kind is 'file_wirte'.*Did you mean 'file_write'"),
        ("t_ns,kind\n0.5,cpu\n", "line 2: t_ns is '0.5', which is not a whole number"),
        ("t_ns,kind\n,cpu\n", "line 2: t_ns is '', but every row needs a time"),
        ("t_ns,kind\n1.23457E+11,cpu\n", "a spreadsheet has rounded"),
        ("t_ns,kind,amount\n0,cpu,5 ms\n", "line 2: amount is '5 ms', which is not a number"),
        ("t_ns,kind,amount\n0,cpu,-5\n", "line 2: amount is '-5', which is negative"),
        ("t_ns\tkind\n1,500\tcpu\n", "for decimals or for thousands"),
        ("t_ns,kind\n0,cpu,5\n", "line 2: it has 3 cells"),
        ("t_ns,kind,dur_ms\n0,cpu,5\n", "Did you mean 'dur_ns'"),
        ("time,kind\n0,cpu\n", "no column 't_ns'"),
        ("t_ns,kind\n", "no rows"),
    ],
)
def test_mistakes(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, text)


def test_rows_keep_their_line_numbers_far_into_a_file(tmp_path):
    with pytest.raises(UserError, match="line 700003: t_ns is 'x'"):
        imported(tmp_path, "t_ns,kind,amount\n" + "1,cpu,1\n" * 700_000 + "2,cpu\nx,cpu,1\n")


def test_decimal_commas(tmp_path):
    (tmp_path / "log").write_text("Time;Power\n0,5;1.234,5\n1;\n")
    layout = find_table(tmp_path / "log", lambda cells: "time" in cells)
    (batch,) = text_batches(layout)
    assert [numbers(layout, batch, name).to_pylist() for name in layout.header] == [[0.5, 1], [1234.5, None]]


texts = st.sampled_from(["", "a", "=1+1", "a;=b", "''y;'z", "'x", "-", 'q"r,s;t', "two\nlines", "né", "NA"])
row = {"t_ns": st.integers(0, 10**15), "kind": st.sampled_from(KINDS), "amount": st.integers(0, 2**54)}


@given(st.lists(st.fixed_dictionaries({**row, "app": texts, "thread": texts, "resource": texts}), max_size=8))
def test_an_export_comes_back_unchanged(tmp_path_factory, rows):
    sources = {kind: Source("test", "sampled", "ip") for kind in KINDS}
    trace = with_sequences(trace_of(rows, sources=sources, duration_ns=2 * 10**15, cpu_speed={"art/1": 5.0}))
    path = tmp_path_factory.mktemp("export") / "t.csv"
    tracemix.export(trace, path)
    back = tracemix.import_files(path, keep_names=True)
    assert rows_of(back, *trace.actions) == rows_of(trace, *trace.actions)
    assert back.meta == trace.meta
