"""The bytes that the recorder sees of real programs, as a share of strace's count for the same command."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.harness import report
from tracemix.recorder.local import record_program
from tracemix.traces.table import BYTE_KINDS
from tracemix.traces.totals import totals

READS = ("read", "pread64", "readv", "preadv", "preadv2", "recvfrom", "recvmsg")
WRITES = ("write", "pwrite64", "writev", "pwritev", "pwritev2", "sendto", "sendmsg")
COPIES = {"sendfile": (1, 0), "splice": (0, 1), "copy_file_range": (0, 1)}
CALL = re.compile(r"(\w+)\((.*)\) += (\d+)$")
DESCRIPTOR = re.compile(r"\d+<(TCP|UDP|[^>]*)")
NO_FILE = re.compile(r"(?!/)|/(proc|sys|dev)/|.*\.so(\.[\d.]+)?$")

SQL = """
create table t(k integer primary key, v);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 200000)
insert into t select i, zeroblob(99) from n;
create index by_value on t(v); delete from t where k % 3 = 0; vacuum; select count(*) from t;
"""
PYTHON = """
import shutil, subprocess, sys, urllib.request, zipfile
with urllib.request.urlopen(sys.argv[1]) as reply, open("got", "wb") as file:
    shutil.copyfileobj(reply, file)
shutil.copyfile("got", "copy")
with zipfile.ZipFile("all.zip", "w") as archive:
    archive.write("copy")
subprocess.run(["cp", "all.zip", "again.zip"], check=True)
"""
JAVA = """
import java.nio.file.*;
public class Job {
    public static void main(String[] args) throws Exception {
        Files.copy(java.net.URI.create(args[0]).toURL().openStream(), Path.of("got"));
        Files.copy(Path.of("got"), Path.of("copy"));
        try (var zip = new java.util.zip.GZIPOutputStream(Files.newOutputStream(Path.of("all.gz")))) {
            Files.copy(Path.of("copy"), zip);
        }
    }
}
"""


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def strace_bytes(command: list[str], folder: Path) -> Counter[str]:
    """Counted here and not by the importer, so that the two sides share no code."""
    with tempfile.TemporaryDirectory() as logs:
        calls = ",".join([*READS, *WRITES, *COPIES])
        strace = ["strace", "-ff", "-yy", "-s0", "-e", calls, "-o", f"{logs}/log"]
        subprocess.run([*strace, *command], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        lines = [line for log in Path(logs).iterdir() for line in log.read_text().splitlines()]
    counted: Counter[str] = Counter()
    for name, arguments, amount in (call.groups() for call in map(CALL.match, lines) if call):
        targets = DESCRIPTOR.findall(arguments)
        sides = zip(COPIES[name], (False, True), strict=True) if name in COPIES else [(0, name in WRITES)]
        for index, writes in sides if "MSG_PEEK" not in arguments else ():
            if targets[index] in ("TCP", "UDP"):
                counted["net_send" if writes else "net_recv"] += int(amount)
            elif not NO_FILE.match(targets[index]):
                counted["file_write" if writes else "file_read"] += int(amount)
    return counted


def recorded_bytes(command: list[str], folder: Path) -> Counter[str]:
    trace = record_program(command, cwd=folder, stdout=subprocess.DEVNULL).trace
    libraries = trace.names("resource").str.contains(r"\.so(?:\.[\d.]+)?$")[trace.codes("resource")]
    found = totals(trace.where(~libraries))
    return Counter({kind: found[kind]["amount"] for kind in BYTE_KINDS})


def compare(name: str, command: list[str], folder: Path) -> dict[str, object]:
    results = []
    for count in (strace_bytes, recorded_bytes):
        folder.mkdir()
        results.append(count(command, folder))
        shutil.rmtree(folder)
    theirs, ours = results
    shares = {kind: f"{ours[kind]:,} ({ours[kind] / theirs[kind]:.3%})" for kind in BYTE_KINDS if theirs[kind]}
    return {"program": name, **{kind: shares.get(kind, str(ours[kind])) for kind in BYTE_KINDS}}


def main() -> None:
    with tempfile.TemporaryDirectory() as name, serving(Path(name)) as server:
        root, url = Path(name), f"{server}/blob"
        (root / "blob").write_bytes(os.urandom(20_000_000))
        (root / "Job.java").write_text(JAVA)
        subprocess.run(["javac", "Job.java"], cwd=root, check=True)
        commands = {
            "curl": ["curl", "--silent", "--noproxy", "*", "--output", "got", url],
            "sqlite3": ["sqlite3", "test.db", SQL],
            "tar": ["tar", "czf", "all.tar.gz", "-C", str(Path(os.__file__).parent), "asyncio", "email", "encodings"],
            "Python": [sys.executable, "-B", "-c", PYTHON, url],
            "Java": ["java", "-cp", name, "Job", url],
        }
        report("record_bytes", [compare(name, command, root / "run") for name, command in commands.items()])


if __name__ == "__main__":
    main()
