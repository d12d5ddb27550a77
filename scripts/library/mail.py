"""curl checks a local IMAP server and fetches new mail, and SQLite indexes it."""

import base64
import random
import re
import threading
import time
from socketserver import StreamRequestHandler, ThreadingTCPServer

from scripts.library.studio import HURRIED, entry, in_background, on_cue, version_of, wakings, with_rows
from tracemix.traces.table import Trace

SYNCS, PERIOD_S = 12, 8
SYNC = """
for uid in $(curl -s "{inbox}?UNSEEN" | tr -dc '0-9 '); do
  curl -s "{inbox};UID=$uid" -o $uid.eml
  sqlite3 mail.db "create virtual table if not exists mail using fts5(text);
    insert into mail values (substr(cast(readfile('$uid.eml') as text), 1, 2000))"
done
"""
ADDED_ROWS = "A script added an alarm and a wake lock to each sync, and marked the trace as all background."
SERVER = "The server was a script on loopback. It answered each command after 30 to 120 ms."


def _server(rng: random.Random) -> ThreadingTCPServer:
    def answer(command: str) -> bytes:
        if "SEARCH" in command:
            found = rng.sample(range(1, 10**5), rng.choice((0, 0, 1, 1, 2)))
            return " ".join(["* SEARCH", *map(str, found)]).encode() + b"\r\n"
        if uid := re.search(r"FETCH (\d+)", command):
            body = b"Subject: News\r\n\r\n" + base64.encodebytes(rng.randbytes(int(rng.lognormvariate(10, 1))))
            return b"* 1 FETCH (UID %s BODY[] {%d}\r\n%s)\r\n" % (uid[1].encode(), len(body), body)
        return b"* CAPABILITY IMAP4rev1\r\n" if "CAPABILITY" in command else b""

    class Handler(StreamRequestHandler):
        def handle(self) -> None:
            self.wfile.write(b"* OK ready\r\n")
            for command in self.rfile:
                time.sleep(rng.uniform(0.03, 0.12))
                self.wfile.write(answer(command.decode()) + command.split()[0] + b" OK done\r\n")

    return ThreadingTCPServer(("127.0.0.1", 0), Handler)


def record(seed: int = 1) -> Trace:
    with _server(random.Random(seed)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        inbox = f"imap://reader:unused@127.0.0.1:{server.server_address[1]}/INBOX"
        trace = on_cue(SYNC.format(inbox=inbox), SYNCS, PERIOD_S)
        server.shutdown()
    trace = with_rows(in_background(trace), "alarm", **wakings(trace)[["t_ns", "thread"]])
    origin = f"curl {version_of('curl', '--version')} and sqlite3 with a local IMAP server"
    return entry(trace, "mail", seed, "Mail sync on an alarm", origin, [ADDED_ROWS, HURRIED, SERVER])
