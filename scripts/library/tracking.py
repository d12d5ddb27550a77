"""SQLite stores a position every 5 s, and curl reports every fourth to a local server."""

from scripts.library.studio import entry, in_background, on_cue, version_of, wakings, with_rows
from scripts.library.web import DELAYS, serving
from tracemix.traces.table import Trace
from tracemix.traces.units import SECOND

FIXES, INTERVAL_S = 20, 5
FIX = """
sqlite3 track.db "create table if not exists fixes (x, y); insert into fixes values (random(), random())"
if [ $((cue % 4)) = 3 ]; then
  last=$(sqlite3 -csv -newline , track.db "select * from fixes order by rowid desc limit 4")
  curl -s -o nearby.json "http://127.0.0.1:{port}/track/$last"
fi
"""
ADDED_ROWS = (
    "No receiver was used: a script added the GPS request, a wake lock over each fix, and marked the trace as all "
    "background."
)


def record(seed: int = 1) -> Trace:
    with serving(lambda _: ("application/json", bytes(2400)), seed) as port:
        trace = on_cue(FIX.format(port=port), FIXES, INTERVAL_S)
    first = wakings(trace).head(1)
    request = first.assign(dur_ns=trace.meta.duration_ns - first["t_ns"], amount=INTERVAL_S * SECOND)
    trace = with_rows(in_background(trace), "location", resource="gps/l1", **request)
    origin = f"sqlite3 {version_of('sqlite3', '--version')} and curl with a local server"
    return entry(trace, "tracking", seed, "Logging a GPS track, a fix every 5 s", origin, [ADDED_ROWS, DELAYS])
