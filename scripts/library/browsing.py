"""Chromium reads a generated news site: it opens articles, scrolls, and loads pictures as they come into view."""

import random
import time
import zlib
from functools import cache

from scripts.library.browser import START_UP, Page, chromium, record_browser
from scripts.library.studio import entry
from scripts.library.web import DELAYS, photograph
from tracemix.traces.table import Trace

SECONDS = 50
STYLE = "body{font:17px/1.5 sans-serif;margin:12px}img{max-width:100%;height:auto}h1{font-size:26px}"
SCRIPT = """
let seen = 0;
addEventListener('scrollend', () => fetch(`/related/${location.pathname.length}-${Date.now()}`)
  .then(answer => answer.json())
  .then(lines => {
    document.querySelector('aside').textContent = lines.join(' ');
    localStorage.setItem('seen', ++seen);
  }));
"""


def _words(rng: random.Random, count: int) -> str:
    return " ".join("".join(rng.choices("eeetaoinshrdlucm", k=rng.randint(2, 9))) for _ in range(count))


def _article(path: str, rng: random.Random) -> str:
    sections = (
        f'<p>{_words(rng, 70)}<p>{_words(rng, 90)}<img loading=lazy width=720 height=480 src="/picture{path}-{n}">'
        for n in range(rng.randint(9, 14))
    )
    head = '<!doctype html><link rel=stylesheet href="/site.css"><script defer src="/site.js"></script>'
    return f"{head}<h1>{_words(rng, 7)}</h1>{''.join(sections)}<aside></aside>"


@cache
def _site(path: str) -> tuple[str, bytes] | None:
    rng = random.Random(path)
    match path.split("/")[1]:
        case "article":
            return "text/html", _article(path, rng).encode()
        case "picture":
            width = rng.choice((480, 600, 720, 900))
            return "image/jpeg", photograph(width, width * 2 // 3, zlib.crc32(path.encode()))
        case "related":
            return "application/json", f'["{_words(rng, rng.randint(100, 900))}"]'.encode()
        case "site.css":
            return "text/css", (STYLE + "".join(f".c{n}>p{{margin:{n}px}}" for n in range(1500))).encode()
        case "site.js":
            return "text/javascript", (
                SCRIPT + "".join(f"function f{n}(x){{return x*{n}}}" for n in range(4000))
            ).encode()
    return None


def record(seed: int = 1) -> Trace:
    rng = random.Random(seed)

    def read(page: Page) -> None:
        end = time.monotonic() + SECONDS
        scrolls_left = 0
        while time.monotonic() < end:
            if scrolls_left:
                page.run(f"scrollBy({{top: {rng.randint(450, 900)}, behavior: 'smooth'}})")
                scrolls_left -= 1
            else:
                page.open(f"/article/{rng.randrange(10**6)}")
                scrolls_left = rng.randint(2, 4)
            time.sleep(rng.uniform(1.4, 3.2))

    trace = record_browser(_site, read, SECONDS, seed)
    origin = f"{chromium()}, headless, on a generated local site"
    return entry(trace, "browsing", seed, "Opening and scrolling articles with pictures", origin, [START_UP, DELAYS])
