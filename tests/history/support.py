"""Parses a file or some text as `import` would."""

from tracemix.recorder.formats.android import FORMATS
from tracemix.recorder.formats.base import Input, Options, uid_app
from tracemix.traces.text import HEAD_BYTES, read_text


def parse_all(path):
    source = Input(path, path.name, b"", read_text(path)[:HEAD_BYTES])
    (its_format,) = [candidate for candidate in FORMATS if candidate.recognises(source)]
    return its_format.parse([source], Options())


def parse(path):
    (parsed,) = parse_all(path)
    return parsed


def parse_text(tmp_path, text):
    (tmp_path / "dump.txt").write_bytes(text.encode())
    return parse(tmp_path / "dump.txt")


def rows(parsed, kind, uid=None):
    actions = parsed.trace.actions
    actions = actions[actions.kind == kind]
    if uid is None:
        return actions
    return actions[actions.app.isin([uid_app(uid), *(name for name, its in parsed.uids.items() if its == uid)])]


def seconds(parsed, kind, uid=None):
    """Summed seconds, and the number of rows."""
    found = rows(parsed, kind, uid)
    return found.dur_ns.sum() / 1e9, len(found)


def spans(parsed, kind):
    """(app, start, end) in milliseconds."""
    return [(row.app, row.t_ns // 10**6, (row.t_ns + row.dur_ns) // 10**6) for row in rows(parsed, kind).itertuples()]
