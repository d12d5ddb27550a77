"""Files just past a stated limit, and small files that expand hugely, each under a cap on memory and time."""

import gzip
import json
import struct
import zipfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tracemix
from tests.analysis.samples import chat, run_of
from tests.formats.build import download, pcap
from tests.formats.test_import import HAR, STRACE
from tests.formats.test_perfetto import phone
from tests.package.capped import capped
from tracemix.recorder.formats.power import samples
from tracemix.traces.file import METADATA_KEY

MB = 1 << 20
YEAR_NS = 366 * 86_400 * 10**9
IMPORT = "import f -o out.parquet"
MIX = "mix f -o out.parquet"
STRESS = "stress a.parquet --config f -o out --device local"
EXPERIMENT = "experiment f --dry-run"
ESTIMATE = "energy a.parquet --power-profile f"
ONE_APP = "\napps: [{trace: a.parquet}]"
CSV = "t_ns,kind\n0,cpu\n"
LOG = "time (s),power (W)\n0,1\n0.05,1\n0.1,1\n"
HISTORY = "9,0,i,vers,36\n9,h,0:RESET:TIME:1700000000000\n9,h,5,+S\n9,h,5,-S\n"
ENTITIES = "".join(f'<!ENTITY a{level + 1} "{f"&a{level};" * 10}">' for level in range(12))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracemix.write_trace(chat(), "a.parquet")


def text(start, repeated="", count=0, end=""):
    return lambda: Path("f").write_text(start + repeated * count + end)


def gzipped(start, repeated, megabytes):
    block = gzip.compress(repeated.encode() * (MB // len(repeated)))
    return lambda: Path("f").write_bytes(gzip.compress(start.encode()) + block * megabytes)


def zipped(members, megabytes=0):
    def write():
        with zipfile.ZipFile("f", "w", zipfile.ZIP_DEFLATED if megabytes else zipfile.ZIP_STORED) as archive:
            for number in range(members):
                archive.writestr(str(number), bytes(megabytes * MB or 1))

    return write


def with_metadata(stored=None, **changes):
    def write():
        table = pq.read_table("a.parquet")
        meta = stored or json.dumps(json.loads(table.schema.metadata[METADATA_KEY]) | changes)
        pq.write_table(table.replace_schema_metadata({METADATA_KEY: meta}), "f")

    return write


def with_column(name, value):
    def write():
        table = pq.read_table("a.parquet")[:1]
        table = table.set_column(table.column_names.index(name), name, pa.array([value()]))
        pq.write_table(table, "f", compression="zstd", write_statistics=False)

    return write


def too_many_actions():
    schema = pq.read_schema("a.parquet")
    million = pa.table([pa.nulls(10**6, field.type) for field in schema], schema=schema)
    pq.write_table(pa.concat_tables([million] * 100 + [million[:1]]), "f", write_statistics=False)


def model():
    tracemix.learn("a.parquet", "f")


def packed_perfetto():
    trace = phone()
    trace.packet.add(compressed_packets=zlib.compress(b"\n\0" * 16 * MB))
    Path("f").write_bytes(trace.SerializeToString())


def run_with(**summary):
    return lambda: run_of(Path("f"), chat(), **summary)


def deep_run():
    (run_of(Path("f"), chat()).folder / "run.json").write_text("[" * MB)


EXPANDING = {
    "trace, actions": (too_many_actions, "info f", "100,000,001 actions"),
    "trace, one huge name": (with_column("resource", lambda: "x" * 150 * MB), "export f -o out.csv", "unpacks"),
    "trace, a list for a time": (with_column("t_ns", lambda: [0] * MB), "info f", "t_ns holds values of the type"),
    "trace, nested metadata": (with_metadata("[" * MB), "info f", "damaged"),
    "model, copies": (model, f"{MIX} --duration 366d", "too large"),
    "profile, visits": (text("duration: 201s\napps: [{trace: a.parquet, visit: 1ms}]"), MIX, "201,000 visits"),
    "profile, actions": (text("duration: 3d\napps: [{trace: maps}]"), MIX, "100,000,000 at most"),
    "YAML, aliases of a text": (text(f"a: &a {'x' * 100_000}\nduration: [", "*a,", 90_000, "]"), MIX, "aliases"),
    "gzip": (gzipped("", "\0", 300), IMPORT, "unpacks to more"),
    "zip": (zipped(1, 200), IMPORT, "too much to unpack"),
    "CSV, separators": (gzipped(CSV, ",", 150), IMPORT, "line of over 32 MB"),
    "strace, line": (gzipped(STRACE, "a", 67), IMPORT, "line of over 64 MB"),
    "batterystats, line": (gzipped(HISTORY, "a", 32), IMPORT, "line of over 32 MB"),
    "bug report, line": (gzipped(f"DUMP OF SERVICE batterystats:\n{HISTORY}", "a", 32), IMPORT, "line of over 32 MB"),
    "HAR, nesting": (text('{"log": {"entries": [', "[", MB), IMPORT, "without a request"),
    "HAR, values": (gzipped('{"log": {"entries": [[', "[], ", 150), IMPORT, "without a request"),
    "Perfetto, compressed packets": (packed_perfetto, IMPORT, "unpacks to more"),
    "power profile, entities": (
        text(f'<!DOCTYPE d [<!ENTITY a0 "<a/>">{ENTITIES}]><d>&a12;</d>'),
        ESTIMATE,
        "entities",
    ),
    "power profile, nesting": (text("<a>" * 140_000, "</a>", 140_000), ESTIMATE, "no real currents"),
    "run, nesting": (deep_run, "info f", "damaged"),
}
# These stay small even if their limit is lost, so they need no process of their own.
JUST_PAST = {
    "trace, time": (with_column("t_ns", lambda: YEAR_NS + 1), "info f", "a year at most"),
    "trace, length": (with_metadata(duration_ns=2 * YEAR_NS + 1), "info f", "lasts longer"),
    "trace, metadata": (with_metadata(notes=5), "info f", "'notes'"),
    "YAML, size": (text("", "#", 1_000_001), MIX, "1 MB"),
    "YAML, levels": (text("duration: ", "[", 20, "]" * 20), MIX, "20 levels"),
    "profile, apps": (text("duration: 1h\napps: [", "{trace: a.parquet},", 201, "]"), MIX, "at most 200"),
    "profile, phases": (text("phases: [", "{duration: 1s},", 201, "]"), MIX, "at most 200"),
    "profile, duration": (text(f"duration: 366d 1s{ONE_APP}"), MIX, "a year at most"),
    "stress, rate": (text("duration: 1s\nstart: 1000001"), STRESS, "1,000,000"),
    "stress, users": (text("duration: 1s\nmode: queued\nthink: 1s\nstart: 100001"), STRESS, "100,000"),
    "experiment, variants": (text(f"workloads: [a.parquet]\nvariants: {list(range(21))}"), EXPERIMENT, "at most 20"),
    "experiment, runs": (
        text("devices: local\nworkloads: [a.parquet]\nvariants: [a, b]\nwarmup: 0\npilot: 3\nrepetitions: 4999"),
        EXPERIMENT,
        "10,000 runs",
    ),
    "zip, members": (zipped(50_001), IMPORT, "too much to unpack"),
    "CSV, header": (text("", "title\n", 200, CSV), IMPORT, "unknown format"),
    "CSV, cell": (text(f"{CSV}0,", "a", 16 * MB + 1), IMPORT, "field limit"),
    "meter log, header": (text("", "title\n", 200, LOG), "energy f", "no header"),
    "meter log, line": (text(LOG, "1", 32 * MB), "energy f", "line of over 32 MB"),
    "power profile, size": (text("<device/>", " ", MB), ESTIMATE, "1 MB"),
    "run, length": (run_with(duration_s=1e300), "info f", "damaged"),
    "run, shape": (run_with(settings=3), "compare a.parquet f", "damaged"),
    "plot, traces": (text(""), f"plot {'a.parquet ' * 9} -o out.png", "8"),
}


def assert_refused(done, message):
    assert done.code == 2, done.err
    assert message in done.err
    assert len(done.err) < 1000
    assert not list(Path().glob("out*"))


@pytest.mark.parametrize(("write", "words", "message"), EXPANDING.values(), ids=EXPANDING)
def test_a_small_file_that_expands_is_refused(write, words, message):
    write()
    assert_refused(capped(*words.split()), message)


@pytest.mark.parametrize(("write", "words", "message"), JUST_PAST.values(), ids=JUST_PAST)
def test_a_file_just_past_a_limit_is_refused(cli, write, words, message):
    write()
    assert_refused(cli(*words.split()), message)


def test_a_huge_value_is_not_quoted_whole(cli):
    text("duration: ", "a", 500_000, ONE_APP)()
    done = cli(*MIX.split())
    assert (done.code, "duration" in done.err) == (2, True)
    assert len(done.err) < 2500


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (text(CSV), IMPORT),
        (text("DUMP OF SERVICE batterystats:\nBattery History:\n", "  +1s000ms (2) 100 +screen\n", 70_000), IMPORT),
        (text("", '1 1 open "/a" O_RDONLY 3\n', 70_000), IMPORT),
        (text(STRACE), IMPORT),
        (text(HAR), IMPORT),
        (lambda: Path("f").write_bytes(pcap(download())), IMPORT),
        (lambda: Path("f").write_bytes(phone().SerializeToString()), IMPORT),
        (text(LOG), "energy f"),
        (with_metadata(), "info f"),
    ],
    ids=["CSV", "bug report", "MobiGen", "strace", "HAR", "pcap", "Perfetto", "meter log", "trace"],
)
def test_a_file_that_free_memory_cannot_hold_is_refused(cli, monkeypatch, write, words):
    write()
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10))
    assert_refused(cli(*words.split()), "of memory, and 10 B is free")


def test_a_zip_file_whose_method_has_no_bound_is_refused(cli):
    with zipfile.ZipFile("f", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("a.csv", CSV)
    assert_refused(cli(*IMPORT.split()), "not packed with Deflate")


def test_a_meter_log_may_have_just_the_most_samples(cli, monkeypatch):
    monkeypatch.setattr(samples, "MAX_SAMPLES", 3)
    text(LOG)()
    assert cli("energy", "f").code == 0
    text(f"{LOG}0.15,1\n")()
    assert_refused(cli("energy", "f"), "more than 3 samples")


@pytest.mark.parametrize(
    ("whole", "start_of_next"),
    [
        (pcap(download()), struct.pack("<4I", 0, 0, 16 * MB + 1, 16 * MB + 1)),
        (phone().SerializeToString() + b"\n\0" * 3, b"\n\x81\x80\x80\x10"),
    ],
    ids=["pcap", "Perfetto"],
)
def test_a_record_past_the_limit_ends_the_file(whole, start_of_next):
    Path("whole").write_bytes(whole)
    with Path("f").open("wb") as file:
        file.write(whole + start_of_next)
        file.truncate(2 * 10**9)
    done = capped(*IMPORT.split())
    assert "cut off" in done.out
    assert tracemix.read_trace("out.parquet").actions.equals(tracemix.import_files("whole").actions)


def test_a_har_file_larger_than_its_blocks_is_read_whole():
    Path("small").write_text(HAR)
    padded = HAR.replace('"timings"', f'"comment": "{"x" * 2 * MB}", "timings"')
    Path("f").write_text(padded.replace('"entries"', f'"creator": "{"x" * MB}", "entries"'))
    assert tracemix.import_files("f").actions.equals(tracemix.import_files("small").actions)


def test_many_files_merge_under_the_cap():
    Path("f").mkdir()
    for number in range(200):
        Path(f"f/{number}.csv").write_text(f"t_ns,kind,amount\n{number},file_read,1\n{number + 1},file_read,1\n")
    merged = capped(*IMPORT.split(), "--json").json
    assert merged["totals"]["file_read"]["amount"] == 201
    assert "199 rows of CSV gave way to CSV." in merged["notes"]
