import subprocess
import sys

import pytest

import tracemix
from tests.formats.build import imported, rows_of, total
from tracemix.errors import UserError

PROGRAM = r"""
import os, socket, sys, threading
path = sys.argv[1]
server = socket.create_server(("127.0.0.1", 0))
def serve():
    with server.accept()[0] as peer:
        peer.recv(300, socket.MSG_WAITALL)
        peer.sendall(bytes(50000))
thread = threading.Thread(target=serve)
thread.start()
with socket.create_connection(server.getsockname()) as client:
    client.sendall(bytes(300))
    client.recv(10, socket.MSG_PEEK)
    while client.recv(9000):
        pass
thread.join()
fd = os.open(path, os.O_RDWR | os.O_CREAT)
os.write(fd, b'x") = 9 <1.0>\n' * 100)
os.pwrite(fd, bytes(600), 8192)
os.fsync(fd)
reader, writer = os.pipe()
os.write(writer, bytes(777))
if not os.fork():
    os.writev(os.dup(fd), [bytes(20), bytes(30)])
    os._exit(0)
os.wait()
os.sendfile(writer, fd, 0, 123)
os.close(fd)
os.unlink(path)
"""


@pytest.mark.parametrize(
    "flags", ["-f -ttt -T", "-f -tt -y", "-ff -tt -T -yy", "-f -r", "-f -ttt -T -i -xx -s 2000", "-f -tt -T stderr"]
)
def test_real_strace(need, tmp_path, flags):
    logs, path = tmp_path / "logs", tmp_path / "späte notes.db"
    logs.mkdir()
    output = [] if "stderr" in flags else ["-o", logs / "log"]
    command = [
        need("strace"),
        *flags.removesuffix("stderr").split(),
        *output,
        sys.executable,
        "-IS",
        "-c",
        PROGRAM,
        path,
    ]
    with (logs / "errors").open("w") as errors:
        subprocess.run(command, check=True, stderr=errors)
    trace = tracemix.import_files(logs, keep_names=True)
    own = [row[1:] for row in rows_of(trace, "resource", "kind", "offset", "amount") if row[0] == f"data{path}"]
    assert [(kind, amount) for kind, _, amount in own] == [
        ("file_open", 0),
        ("file_write", 1400),
        ("file_write", 600),
        ("file_sync", 0),
        ("file_write", 50),
        ("file_read", 123),
        ("file_close", 0),
        ("file_delete", 0),
    ]
    assert [offset for kind, offset, _ in own if kind == "file_write"] == [0, 8192, 1400]
    assert total(trace, "file_write") == 2050
    assert total(trace, "net_send") == total(trace, "net_recv") == 50300
    assert trace.is_kind("net_connect").sum() == trace.is_kind("net_close").sum() == 2
    assert trace.meta.details["imported"][0]["unknown"] == 0
    assert "cpu" not in trace.meta.sources


def test_interrupted_calls_and_midnight(tmp_path):
    log = """\
7 23:59:59.900000 socket(AF_INET6, SOCK_STREAM, IPPROTO_IP) = 5 <0.000010>
7 23:59:59.910000 connect(5, {sa_family=AF_INET6, sin6_port=htons(443), inet_pton(AF_INET6, "::2", &sin6_addr)}, 28) = -1 EINPROGRESS (Operation now in progress) <0.000050>
7 23:59:59.940000 getsockopt(5, SOL_SOCKET, SO_ERROR, [0], [4]) = 0 <0.000010>
7 23:59:59.950000 read(5,  <unfinished ...>
8 23:59:59.960000 pwrite64(9, "a"..., 100, 4096 <unfinished ...>
8 23:59:59.970000 <... pwrite64 resumed>) = 100 <0.010000>
8 23:59:59.980000 --- SIGCHLD {si_signo=SIGCHLD} ---
7 00:00:00.150000 <... read resumed>"b"..., 4096) = 900 <0.200000>
some program's output
7 00:00:00.160000 read(5, "b"..., 4096) = 12"""  # noqa: E501
    trace = imported(tmp_path, log)
    assert rows_of(trace, "t_ns", "dur_ns", "kind", "amount", "offset") == [
        (10_000_000, 30_000_000, "net_connect", 30_000_000, -1),
        (60_000_000, 10_000_000, "file_write", 100, 4096),
        (250_000_000, 0, "net_recv", 900, -1),
    ]
    notes = " ".join(trace.meta.notes)
    assert "cut off" in notes
    assert "1 of 9 lines of strace were not understood, first number 9" in notes


def test_descriptors_are_known_from_y_alone(tmp_path):
    trace = imported(
        tmp_path,
        """\
1700000000.000001 write(4</sdcard/a.jpg>, "a", 10) = 10
1700000000.000002 write(4<TCP:[10.0.0.2:5->1.2.3.4:80]>, "a", 20) = 20
1700000000.000003 write(4<pipe:[99]>, "a", 30) = 30
1700000000.000004 read(6</dev/urandom<char 1:9>>, "a", 40) = 40
""",
    )
    assert [(name.partition("#")[0], amount) for name, amount in rows_of(trace, "resource", "amount")] == [
        ("external/sdcard/a.jpg", 10),
        ("tcp/1.2.3.4:80", 20),
    ]
    assert "file_sync" not in trace.meta.sources


@pytest.mark.parametrize("time", ["", "12:00:01 "])
def test_a_log_without_fine_times_is_refused(tmp_path, time):
    with pytest.raises(UserError, match="-ttt"):
        imported(tmp_path, f'{time}write(3, "a", 1) = 1\n')


def test_too_little_understood_is_refused(tmp_path):
    with pytest.raises(UserError, match="3 of its 4 lines are not understood"):
        imported(tmp_path, '12:00:01.000001 write(3, "a", 1) = 1\none\ntwo\nthree\n')


def test_mobigen_shares_descriptors_between_threads(tmp_path):
    log = """\
0 10 open "/system/fonts/a b.ttf" O_RDONLY 5
0 90 close 5 0
1 20 open /data/data O_WRONLY|O_CREAT|O_TRUNC|O_LARGEFILE 5
1 20 pread 5 4096 100
1 30 read 5 -1
1 40 stat64 "/x" 0
"""
    trace = imported(tmp_path, log)
    assert set(rows_of(trace, "resource")) == {"system/system/fonts/a b.ttf"}
    expected = [(0, "file_open", 0, -1), (10_000, "file_read", 100, 4096), (80_000, "file_close", 0, -1)]
    assert rows_of(trace, "t_ns", "kind", "amount", "offset") == expected
