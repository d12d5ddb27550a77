"""Chromium shows a Leaflet map from a local tile server, and is panned and zoomed."""

import io
import random
import time
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw

from scripts.library.browser import START_UP, Page, chromium, record_browser
from scripts.library.studio import entry, sleep_until
from scripts.library.web import DELAYS
from tracemix.traces.table import Trace

LEAFLET = Path("/usr/share/javascript/leaflet")
PAGE = b"""<!doctype html><link rel=stylesheet href="/leaflet.css"><script src="/leaflet.js"></script>
<body style="margin:0"><div id=view style="height:100vh"></div><script>
const map = L.map('view', {minZoom: 12, maxZoom: 17, fadeAnimation: false}).setView([10, 10], 15);
L.tileLayer('/tile/{z}/{x}/{y}').addTo(map);
</script>"""
COLOURS = ("#d9d0c9", "#c8facc", "#aad3df", "#e0dfdf", "#fcd6a4", "#f7fabf", "#ffffff")

Schedule = Sequence[tuple[str, float]]
"""Spans in order: "active" or "idle", and seconds."""


def _tile(path: str) -> bytes:
    rng = random.Random(path)
    image = Image.new("RGB", (256, 256), "#f2efe9")
    draw = ImageDraw.Draw(image)
    for _ in range(rng.randint(60, 400)):
        x, y = rng.randrange(256), rng.randrange(256)
        draw.regular_polygon((x, y, rng.randint(3, 14)), 4, rng.randrange(90), rng.choice(COLOURS[:4]), "#b9a99c")
    for _ in range(rng.randint(6, 25)):
        draw.line([rng.randint(-60, 316) for _ in range(4)], rng.choice(COLOURS[4:]), rng.randint(2, 7))
        draw.text((rng.randrange(230), rng.randrange(246)), f"Road {rng.randrange(999)}", "#333333")
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def site(path: str) -> tuple[str, bytes] | None:
    match path.split("/")[1]:
        case "":
            return "text/html", PAGE
        case "tile":
            return "image/png", _tile(path)
        case "leaflet.js":
            return "text/javascript", (LEAFLET / "leaflet.min.js").read_bytes()
        case "leaflet.css":
            return "text/css", (LEAFLET / "leaflet.css").read_bytes()
    return None


def _gesture(rng: random.Random) -> str:
    if rng.random() < 0.25:
        return f"map.setZoom(map.getZoom() == 15 ? {rng.choice((14, 16))} : 15)"
    return f"map.panBy([{rng.randint(-120, 380)}, {rng.randint(-350, 350)}], {{duration: 0.4}})"


def record(seed: int = 1, schedule: Schedule = (("active", 50),)) -> Trace:
    """While idle, the map stays open and untouched. One seed gives the same gestures at the same times."""
    rng = random.Random(seed)

    def explore(page: Page) -> None:
        start = time.monotonic()
        page.open("/")
        for state, seconds in schedule:
            moment = start + 2
            while state == "active" and moment < start + seconds:
                sleep_until(moment)
                page.run(_gesture(rng))
                moment += rng.uniform(1.2, 3.0)
            start += seconds

    trace = record_browser(site, explore, sum(seconds for _, seconds in schedule), seed)
    origin = f"{chromium()}, headless, with Leaflet and generated tiles"
    return entry(trace, "maps", seed, "Panning and zooming a tiled map", origin, [START_UP, DELAYS])
