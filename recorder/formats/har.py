"""HAR files: each request that went over the network becomes a send and a receive on its connection."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlsplit

from tracemix.errors import UserError
from tracemix.recorder.formats.base import Clock, Format, Input, Options, Parsed, Progress, check_import_memory
from tracemix.traces.table import MAX_AMOUNT, MAX_TIME_NS, Meta, Source, make_trace, sources_for
from tracemix.traces.text import open_text

MAX_ENTRY_MARKS = 5_000_000  # commas and opening brackets, each of which may become an object in memory

_BYTES_AN_EXCHANGE = 2000
_BLOCK_CHARS = 1 << 20
_ENTRIES = re.compile(r'"entries"\s*:\s*\[')
_BETWEEN = re.compile(r"[\s,]*")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NOTE = "HAR gives HTTP messages: request sizes are before header compression, and TLS and DNS bytes are missing."


@dataclass
class _Exchange:
    host: str
    connection: str
    multiplexed: bool
    connect_ns: int  # -1: the connection was open already
    round_trip_ns: int
    sent_at: int
    send_ns: int
    received_at: int
    receive_ns: int
    sent: int
    received: int
    messages: list[tuple[int, str, int]]


def _recognises(given: Input) -> bool:
    start = given.text.lstrip()
    return (
        start.startswith("{")
        and bool(re.search(r'"log"\s*:\s*\{', start))
        and bool(re.search('"(entries|pages|creator)"', start))
    )


def _parse(inputs: Sequence[Input], _: Options) -> list[Parsed]:
    """One source for all the files, since exports of one session repeat its earlier requests."""
    exchanges: dict[str, _Exchange] = {}
    counts: Counter[str] = Counter()
    first_unknown = None
    for given in inputs:
        known = set(exchanges)
        for entry in _entries(given, counts):
            if counts["entries"] % 4096 == 0:
                check_import_memory(given.name, (1 + len(exchanges)) * _BYTES_AN_EXCHANGE)
            counts["entries"] += 1
            try:
                exchange = _exchange(entry)
            except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
                counts["unknown"] += 1
                first_unknown = first_unknown or counts["entries"]
                continue
            if exchange is None:
                counts["without_traffic"] += 1
            elif (key := repr(exchange)) not in known:
                exchanges[key + str(counts["entries"]) * (key in exchanges)] = exchange
    if not exchanges:
        raise UserError(f"{inputs[0].name} is a HAR file without a request that used the network", "Record it again.")
    rows = list(_rows(sorted(exchanges.values(), key=lambda exchange: exchange.sent_at)))
    zero = min(row[0] for row in rows)
    if max(row[0] for row in rows) - zero > MAX_TIME_NS:
        raise UserError(f"The requests in {inputs[0].name} span more than a year", "Import one session at a time.")
    columns = dict(zip(("t_ns", "dur_ns", "kind", "resource", "amount"), zip(*rows, strict=True), strict=True))
    meta = Meta(sources=sources_for(("net_connect", "net_send", "net_recv"), Source("HAR")), notes=[_NOTE])
    trace = make_trace({**columns, "t_ns": [row[0] - zero for row in rows], "thread": columns["resource"]}, meta)
    figures: dict[str, int | float] = {
        "entries": counts["entries"],
        "without_traffic": counts["without_traffic"],
        "transfer_bytes": sum(exchange.received for exchange in exchanges.values()),
    }
    return [
        Parsed(
            "HAR",
            trace,
            Clock(utc_ns=zero),
            {},
            counts["entries"] - counts["unknown"],
            counts["unknown"],
            "entries",
            first_unknown,
            bool(counts["cut"]),
            figures,
            30,
            whole_phone=False,
        )
    ]


def _entries(given: Input, counts: Counter[str]) -> Iterator[Any]:
    """Decoded one by one, so that a file that is cut off gives those that are whole."""
    progress, decoder = Progress(given.name, given.path.stat().st_size), json.JSONDecoder(strict=False)
    with open_text(given.path) as file:
        text = ""
        while not (found := _ENTRIES.search(text)) and (more := file.read(_BLOCK_CHARS)):
            text = text[-1000:] + more
        place = found.end() if found else len(text)
        while between := _BETWEEN.match(text, place):
            if text.startswith("]", between.end()):
                return
            try:
                entry, place = decoder.raw_decode(text, between.end())
            except (ValueError, RecursionError):
                text, place = text[between.end() :], 0
                more = file.read(max(_BLOCK_CHARS, len(text)))
                if not more or sum(map(text.count, ",[{")) > MAX_ENTRY_MARKS:
                    counts["cut"] += 1
                    return
                text += more
                progress.at(file.buffer.tell())
            else:
                yield entry


def _size(value: Any) -> int:
    """HAR writes -1, null or nothing for a size that is not known."""
    size = -1 if value is None else int(float(value))
    if size > MAX_AMOUNT // 4:
        raise ValueError
    return max(size, -1)


def _nanoseconds(milliseconds: Any) -> int:
    ns = round(float(milliseconds or 0) * 1e6)
    if ns > MAX_TIME_NS // 8:
        raise ValueError
    return max(ns, 0)


def _head_bytes(message: dict[str, Any], first_line: str) -> int:
    if (size := _size(message.get("headersSize"))) > 0:
        return size
    return len(first_line) + 4 + sum(len(f"{one['name']}: {one['value']}\r\n") for one in message.get("headers") or ())


def _received(entry: dict[str, Any]) -> int:
    response = entry["response"]
    if (size := _size(response.get("_transferSize", entry.get("_transferSize")))) >= 0:
        return size
    if not response.get("status"):
        return 0
    head = _head_bytes(response, "HTTP/1.1 200 OK") if response.get("headers") else _size(response.get("headersSize"))
    if (body := _size(response.get("bodySize"))) < 0:
        content = response.get("content") or {}
        body = (
            0 if response["status"] == 304 else _size(content.get("size")) - max(_size(content.get("compression")), 0)
        )
    return max(head, 0) + max(body, 0)


def _is_cached(entry: dict[str, Any]) -> bool:
    response = entry["response"]
    if response.get("status") == 304 or _size(response.get("_transferSize")) > 0:
        return False
    marked = entry.get("_fromCache") or entry.get("_fromDiskCache") or response.get("_fetchedViaServiceWorker")
    return bool(marked) or (entry.get("time") == 0 and not entry.get("serverIPAddress"))


def _exchange(entry: dict[str, Any]) -> _Exchange | None:
    request, response, timings = entry["request"], entry["response"], entry.get("timings") or {"wait": entry["time"]}
    url, received = urlsplit(request["url"]), _received(entry)
    began = datetime.fromisoformat(entry["startedDateTime"])
    began_ns = (began.replace(tzinfo=began.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
    phases = ("blocked", "dns", "connect", "ssl", "send", "wait", "receive")
    blocked, dns, connect, tls, send, wait, receive = (_nanoseconds(timings.get(name)) for name in phases)
    messages = [_message(message) for message in entry.get("_webSocketMessages") or ()]
    if url.scheme not in ("http", "https", "ws", "wss") or _is_cached(entry) or not (received or messages or send):
        return None
    if (body := _size(request.get("bodySize"))) < 0:
        body = len(((request.get("postData") or {}).get("text") or "").encode(errors="replace"))
    # The TLS handshake belongs inside `connect`, but some writers leave it out.
    connect += tls if tls > connect else 0
    sent_at = began_ns + blocked + dns + connect
    return _Exchange(
        host=url.netloc.rpartition("@")[2].encode(errors="replace").decode(),
        connection=str(entry.get("connection") or entry.get("_connectionId") or ""),
        multiplexed=bool(re.match(r"h[23]|http/[23]|quic|spdy", str(response.get("httpVersion")).lower())),
        connect_ns=connect or -1,
        round_trip_ns=connect - tls,
        sent_at=sent_at,
        send_ns=send,
        received_at=sent_at + send + wait,
        receive_ns=receive,
        sent=_head_bytes(request, f"{request['method']} {url.path}?{url.query} HTTP/1.1") + body,
        received=received,
        messages=messages,
    )


def _message(message: dict[str, Any]) -> tuple[int, str, int]:
    """A WebSocket message as Chrome saves it; binary ones are in Base64."""
    data = str(message["data"])
    size = len(data.rstrip("=")) * 3 // 4 if message.get("opcode") == 2 else len(data.encode(errors="replace"))
    return round(float(message["time"]) * 1e6) * 1000, "net_send" if message["type"] == "send" else "net_recv", size


def _rows(exchanges: list[_Exchange]) -> Iterator[tuple[int, int, str, str, int]]:
    """Firefox gives the port as the connection and proxies give none, so a host's connections form a pool."""
    free_at: dict[str, int] = {}
    pools: dict[tuple[str, str], list[str]] = defaultdict(list)
    for exchange in exchanges:
        numbered = exchange.connection not in ("", "0", "80", "443")
        pool = pools["" if numbered else exchange.host, exchange.connection]
        usable = (
            name
            for name in reversed(pool[-32:])
            if numbered or exchange.multiplexed or free_at[name] <= exchange.sent_at
        )
        # Requests that waited for one new connection all report its set-up.
        shared = numbered and exchange.multiplexed
        name = next(usable, None) if exchange.connect_ns < 0 or shared else None
        if name is None:
            pool.append(name := f"tcp/{exchange.host}#{len(free_at) + 1}")
            if exchange.connect_ns >= 0:
                yield (
                    exchange.sent_at - exchange.connect_ns,
                    exchange.round_trip_ns,
                    "net_connect",
                    name,
                    exchange.round_trip_ns,
                )
        free_at[name] = exchange.received_at + exchange.receive_ns
        yield exchange.sent_at, exchange.send_ns, "net_send", name, exchange.sent
        if exchange.received:
            yield exchange.received_at, exchange.receive_ns, "net_recv", name, exchange.received
        yield from ((t_ns, 0, kind, name, size) for t_ns, kind, size in exchange.messages if size)


FORMAT = Format("a HAR file", _recognises, _parse)
