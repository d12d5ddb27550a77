"""The programs under test, as commands that run in a folder of their own, and the data that they work on."""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.image import imsave

from benchmarks.reaction.lab import WEB_PORT

FILES = 150
IMAGES = 60

MIXED = """
import hashlib, http.client, sqlite3, sys, threading, zlib
lock, db = threading.Lock(), sqlite3.connect("feed.db", check_same_thread=False)
db.execute("create table item(name, digest, body)")
def fetch(numbers):
    link = http.client.HTTPConnection(sys.argv[1])
    for number in numbers:
        link.request("GET", f"/text/{number}.txt")
        body = link.getresponse().read()
        row = number, hashlib.sha256(body).hexdigest(), zlib.compress(body, 9)
        with lock, db:
            db.execute("insert into item values (?, ?, ?)", row)
for first in range(3):
    threading.Thread(target=fetch, args=(range(first, int(sys.argv[2]), 3),)).start()
"""
CHROMIUM = (
    "/usr/lib/chromium/chromium --headless --no-sandbox --no-zygote --disable-gpu --disable-quic --no-first-run "
    "--disable-background-networking --disable-component-update --disable-sync --disable-breakpad "
    "--user-data-dir=profile --screenshot=page.png --window-size=1200,1600"
)
PAGE_SCRIPT = """
const list = Array.from({length: 600000}, (_, i) => Math.sin(i)).sort();
document.title = list.reduce((sum, x) => sum + x);
"""

Program = Callable[[str], list[str]]
"""The command for a server's address."""

TUNED_ON: dict[str, Program] = {
    "database": lambda _: ["sqlite3", "shop.db", ".read inputs/orders.sql"],
    "download": lambda at: ["curl", "-sf", f"http://{at}:{WEB_PORT}/text/[0-{FILES - 1}].txt?[1-3]", "-o", "#1-#2"],
    "archiver": lambda _: ["tar", "-c", "-I", "xz -1 -T2", "-f", "text.tar.xz", "inputs/text"],
    "browser": lambda at: [*CHROMIUM.split(), f"http://{at}:{WEB_PORT}/index.html"],
    "mixed": lambda at: [sys.executable, "-S", "-c", MIXED, f"{at}:{WEB_PORT}", str(FILES)],
}
KEPT_ASIDE: dict[str, Program] = {
    "compiler": lambda _: ["make", "-s", "-j2", "-C", "inputs/source"],
    "git clone": lambda at: ["git", "clone", "-q", f"git://{at}/history.git", "clone"],
}


def make_site(site: Path) -> None:
    """What the server serves. Each run gets a copy of its folder `inputs`."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(5000)]
    for folder in ("inputs/text", "inputs/source", "images"):
        (site / folder).mkdir(parents=True)
    (site / "text").symlink_to("inputs/text")
    for number in range(FILES):
        count = int(chance.lognormvariate(9.8, 1))
        (site / f"text/{number}.txt").write_text(" ".join(chance.choices(words, k=count)))

    orders = ["create table orders(id integer primary key, item, note);", "create index by_item on orders(item);"]
    for _ in range(1200):
        rows = ",".join(f"('{chance.choice(words)}', hex(randomblob(100)))" for _ in range(20))
        orders.append(f"insert into orders(item, note) values {rows};")
    orders += ["create table summary as select item, count(*), max(note) from orders group by item;", "vacuum;"]
    (site / "inputs/orders.sql").write_text("\n".join(orders))

    for number in range(IMAGES):
        imsave(site / f"images/{number}.jpg", np.random.default_rng(number).random((300, 300)).cumsum(axis=0))
    images = "".join(f'<img width=150 src="images/{number}.jpg">' for number in range(IMAGES))
    (site / "index.html").write_text(f"<!doctype html>{images}<p>{' '.join(words)}<script>{PAGE_SCRIPT}</script>")

    function = (
        "double f{0}(double *a, int n) {{ double s = 0; for (int i = 0; i < n; i++) s += a[i] / ({0} + i); return s; }}"
    )
    for number in range(12):
        (site / f"inputs/source/{number}.c").write_text("\n".join(function.format(n) for n in range(100 + 10 * number)))
    (site / "inputs/source/Makefile").write_text("CFLAGS=-O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")

    git = ["git", "--git-dir=history.git", "--work-tree=inputs", "-c", "user.name=x", "-c", "user.email=x@example.org"]
    subprocess.run(["git", "init", "-q", "--bare", "history.git"], cwd=site, check=True)
    for step in (["add", "."], ["commit", "-qm", "Add the inputs"], ["gc", "-q"]):
        subprocess.run([*git, *step], cwd=site, check=True)
