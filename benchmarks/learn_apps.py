"""Programs with random behaviour for the benchmark of `learn` to record: python learn_apps.py APP SEED SECONDS PORT."""

import gzip
import http.client
import json
import random
import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path


def fetch(connection: http.client.HTTPConnection, size: float) -> bytes:
    connection.request("GET", f"/{int(size)}")
    return connection.getresponse().read()


def mail(rng: random.Random, port: int, running: Callable[[], bool]) -> None:
    """Polls on a timer, and stores new messages in SQLite."""
    store = sqlite3.connect("mail.db")
    store.execute("create table mail (body blob)")
    while running():
        connection = http.client.HTTPConnection("127.0.0.1", port)
        fetch(connection, rng.randrange(200, 260))
        while rng.random() < 0.5:
            store.execute("insert into mail values (?)", [gzip.compress(fetch(connection, rng.lognormvariate(9, 0.8)))])
        store.commit()
        connection.close()
        time.sleep(rng.uniform(1.15, 1.3))


def reader(rng: random.Random, port: int, running: Callable[[], bool]) -> None:
    """Loads pages with images over one connection, now skimming and now reading."""
    connection = http.client.HTTPConnection("127.0.0.1", port)
    skimming = False
    while running():
        for number in range(rng.randint(1, 6)):
            Path(f"cache{number}").write_bytes(gzip.compress(fetch(connection, rng.lognormvariate(10, 0.7))))
        skimming ^= rng.random() < 0.3
        time.sleep(rng.lognormvariate(-1.2 if skimming else 0.4, 0.4))


def logger(rng: random.Random, port: int, running: Callable[[], bool]) -> None:
    """Is never idle: appends records to a file, and uploads now and then."""
    with open("log", "wb", buffering=0) as log:
        while running():
            log.write(json.dumps([rng.random() for _ in range(int(rng.expovariate(1 / 400)) + 1)]).encode())
            if rng.random() < 0.05:
                connection = http.client.HTTPConnection("127.0.0.1", port)
                fetch(connection, rng.randrange(50, 500))
                connection.close()
            time.sleep(rng.expovariate(20))


APPS = {"mail": mail, "reader": reader, "logger": logger}

if __name__ == "__main__":
    name, seed, seconds, port = sys.argv[1:]
    end = time.monotonic() + float(seconds)
    APPS[name](random.Random(f"{name}{seed}"), int(port), lambda: time.monotonic() < end)
