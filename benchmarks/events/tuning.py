"""The apps that detection is tuned on. All use blocking threads."""

import queue
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.events.kit import App


def chat(app: App) -> None:
    """Acknowledged pushes and answered keep-alives on one connection; a notification follows after a moment."""
    link = app.link()
    link.send("subscribe 4 900", 200)
    app.every(app.between(6, 9), 0.02, lambda: link.send(f"get {app.between(0.03, 0.2):.3f} 8 0"))
    while True:
        if (message := link.receive()).startswith(b"push"):
            link.send("ack", 30)
            app.store(message)
            time.sleep(0.3)
            app.compute(3, 8)


def mail(app: App) -> None:
    """Alarms start a sync of several steps, some with slow replies."""

    def sync() -> None:
        link = app.link()
        link.ask(app.between(0.05, 0.2), 200, request=60)
        for _ in range(app.whole(1, 3)):
            slow = app.random.random() < 0.4
            app.store(link.ask(app.between(1, 4) if slow else 0.1, app.whole(500, 40_000), request=app.whole(30, 90)))
        link.close()

    app.now_and_then(1.5, 4, sync, "alarm")


def feed(app: App) -> None:
    """Polling with jitter, downloads in a pool, and a log that is flushed on a second timer."""
    link, pool = app.link(), ThreadPoolExecutor(3)

    def download() -> None:
        other = app.link()
        app.append("pictures", len(other.ask(app.between(0.05, 0.4), app.whole(20_000, 90_000), 0.2)))
        app.compute(4, 12)
        other.close()

    def poll() -> None:
        link.ask(app.between(0.05, 0.3), app.whole(300, 4000))
        for _ in range(app.whole(0, 3)):
            pool.submit(download)

    app.every(app.between(2.5, 4), 0.2, poll)
    app.every(app.between(4.5, 6), 0.05, lambda: app.append("log", 2000))


def inbox(app: App) -> None:
    """Long polls on one connection, and statistics on another."""
    link, statistics = app.link(), app.link()
    app.every(app.between(7, 10), 0.1, lambda: statistics.ask(app.between(0.1, 2.5), 80, request=1500))
    while True:
        link.send("poll 4 8", 420)
        app.store(link.receive())


def radio(app: App) -> None:
    """A decoder that never rests, segments on a timer, and the song's title as a push."""
    segments, titles = app.link(), app.link()
    titles.send("subscribe 9 300", 150)
    app.every(4, 0.03, lambda: app.append("buffer", len(segments.ask(0.08, 64_000, app.between(0.3, 1.5)))))

    def decode() -> None:
        while True:
            app.compute(1.2, 2)
            time.sleep(0.1)

    app.thread(decode)
    while titles.receive():
        app.compute(2, 5)


def tracker(app: App) -> None:
    """Location fixes go through a queue to a writer, and a job uploads them."""
    fixes: queue.Queue[bytes] = queue.Queue()
    interval = app.whole(2, 3)
    app.expect("request", 0, 3600, interval)
    app.every(interval, 0.02, lambda: (app.compute(1.5, 3), fixes.put(bytes(90))), "fix")
    app.now_and_then(8, 14, lambda: app.link().ask(app.between(0.2, 3), 100, request=4000), "job")
    while True:
        app.store(fixes.get())


def reader(app: App) -> None:
    """Visits in which a person taps, and sometimes waits for a slow search."""
    link = app.link()
    while True:
        taps = [app.between(1.2, 4) for _ in range(app.whole(2, 5))]
        time.sleep(app.expect(app.random.choice(("foreground", "screen")), app.between(2, 5), sum(taps)))
        app.compute(20, 50)
        for pause in taps:
            time.sleep(app.expect("tap", pause))
            app.compute(3, 10)
            link.ask(app.between(1.5, 5) if app.random.random() < 0.25 else 0.15, app.whole(2000, 60_000), 0.1)
            app.compute(10, 30)


def sensor(app: App) -> None:
    """Readings that get no answer, and commands pushed on the same connection, all on a busy timer's background."""
    link = app.link()
    link.send("subscribe 5 200", 80)
    app.every(app.between(5, 8), 0.15, lambda: link.send("reading", 260))
    app.every(app.between(1.2, 1.8), 0.1, lambda: (app.compute(1.5, 3), app.append("readings", 64)))
    while command := link.receive():
        app.append("commands", len(command))


APPS = {app.__name__: app for app in (chat, mail, feed, inbox, radio, tracker, reader, sensor)}
