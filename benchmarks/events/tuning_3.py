"""More apps that detection is tuned on: selectors, a looper, timers on new threads."""

import asyncio
import selectors
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.events.kit import App, line


def social(app: App) -> None:
    """One thread selects over a push connection and a feed, and keeps two timers of its own."""
    pushes, feed = (socket.create_connection(("127.0.0.1", app.port)) for _ in range(2))
    selector = selectors.DefaultSelector()
    for connection in (pushes, feed):
        selector.register(connection, selectors.EVENT_READ)
    pushes.sendall(line("subscribe 7 700", 350))
    timers = {
        lambda: feed.sendall(line(f"get {app.between(0.1, 2.5):.3f} {app.whole(900, 20_000)} 0.1", 450)): 8.3,
        lambda: (app.compute(2, 6), app.append("metrics", 300)): app.between(4, 6),
    }
    due = {work: time.monotonic() + app.expect("timer", period) for work, period in timers.items()}
    while True:
        for ready, _ in selector.select(min(due.values()) - time.monotonic()):
            app.append("timeline", len((pushes if ready.fileobj is pushes else feed).recv(65536)))
        for work, period in timers.items():
            if due[work] <= time.monotonic():
                due[work] = time.monotonic() + app.expect("timer", period * app.between(0.9, 1.1))
                work()


def drive(app: App) -> None:
    """A long poll announces changes, which a pool downloads from a slow server. A timer scans the folder."""
    link, pool = app.link(), ThreadPoolExecutor(2)

    def download() -> None:
        files = app.link()
        app.append("files", len(files.ask(app.between(0.1, 3), app.whole(5000, 150_000), app.between(0, 1))))
        files.close()

    app.every(app.between(6, 10), 0.1, lambda: app.compute(10, 40))
    while True:
        link.send("poll 6 15", app.whole(280, 290))
        if len(link.receive()) > 150:
            for _ in range(app.whole(1, 3)):
                pool.submit(download)


def quiz(app: App) -> None:
    """UDP: a person answers, the server sends the others' moves, and a timer measures the round trip."""
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.connect(("127.0.0.1", app.port))
    udp.send(line("subscribe 5 300", 120))
    app.now_and_then(3, 9, lambda: (app.compute(4, 15), udp.send(line("get 0.07 60 0", app.whole(70, 110)))), "tap")
    app.every(app.between(5, 8), 0.05, lambda: udp.send(line("get 0.04 16 0")))
    while udp.recv(2048):
        app.compute(1, 8)


def weather(app: App) -> None:
    """Alarms, jobs and a widget's timer are all handled on one looper thread, which hands requests to another."""
    looper, network = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def fetch() -> None:
        link = app.link()
        link.ask(0.06, 3000, request=517)
        forecast = link.ask(app.between(0.2, 3.5), app.whole(4000, 30_000), 0.15)
        link.close()
        looper.submit(lambda: (app.compute(8, 20), app.store(forecast)))

    app.now_and_then(6, 12, lambda: looper.submit(lambda: (app.compute(2, 4), network.submit(fetch))), "job")
    app.now_and_then(10, 20, lambda: looper.submit(app.store, bytes(200)), "alarm")
    app.every(app.between(3, 5), 0.1, lambda: looper.submit(app.compute, 3, 9))


def podcast(app: App) -> None:
    """One asyncio thread: jobs download for seconds, a timer saves progress, and the server sends keep-alives."""

    async def download() -> None:
        while True:
            await asyncio.sleep(app.expect("job", app.between(4, 10)))
            reader, writer = await asyncio.open_connection("127.0.0.1", app.port, limit=2**20)
            writer.write(line(f"get {app.between(0.1, 2):.3f} 400000 {app.between(1, 4):.3f}", 380))
            app.append("episode", len(await reader.readline()))
            writer.close()

    async def save_progress(period: float) -> None:
        while True:
            await asyncio.sleep(app.expect("timer", period * app.between(0.9, 1.1)))
            app.store(bytes(100))

    async def listen() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", app.port)
        writer.write(line("heartbeat 11", 200))
        async for _ in reader:
            writer.write(line("pong"))

    async def run() -> None:
        await asyncio.gather(download(), save_progress(app.between(4, 7)), listen())

    asyncio.run(run())


def courier(app: App) -> None:
    """Location fixes, their upload on a jittered timer, and pushed orders with a long acknowledgement."""
    orders, uploads, pool = app.link(), app.link(), ThreadPoolExecutor(2)
    orders.send("subscribe 9 1200", 300)
    app.expect("request", 0, 3600, 4)
    app.every(4, 0.03, lambda: pool.submit(lambda: (app.compute(2, 5), app.append("route", 80))), "fix")
    app.every(app.between(9, 13), 0.2, lambda: pool.submit(uploads.ask, app.between(0.1, 2.5), 50, 0, 1200))
    while order := orders.receive():
        app.store(order)
        orders.send("received", 220)


def shop(app: App) -> None:
    """Visits with taps that load several things at once. Statistics leave on a timer and get no answer."""
    statistics, pool = app.link(), ThreadPoolExecutor(4)
    app.every(app.between(6, 9), 0.15, lambda: statistics.send("statistics", app.whole(400, 2500)))

    def load(_: int) -> None:
        link = app.link()
        link.ask(app.between(0.05, 0.9), app.whole(3000, 80_000), 0.1)
        app.compute(3, 12)
        link.close()

    while True:
        taps = [app.between(1.5, 6) for _ in range(app.whole(2, 6))]
        time.sleep(app.expect("foreground", app.between(3, 9), sum(taps) + len(taps)))
        app.compute(30, 60)
        for pause in taps:
            time.sleep(app.expect("tap", pause))
            app.compute(4, 10)
            list(pool.map(load, range(app.whole(0, 5))))
            app.compute(8, 25)


def monitor(app: App) -> None:
    """Two checks set themselves anew, each time on a new thread. Alerts and keep-alives come as server-sent events."""
    alerts = app.link()
    alerts.send("subscribe 10 500", 330)
    alerts.send("heartbeat 15")

    def repeat(period: float, slowest: float) -> None:
        def check() -> None:
            repeat(period, slowest)
            link = app.link()
            app.append(f"results{slowest}", len(link.ask(app.between(0.05, slowest), 700)))
            link.close()

        threading.Timer(app.expect("timer", period * app.between(0.9, 1.1)), check).start()

    repeat(app.between(4, 6), 0.4)
    repeat(app.between(10, 14), 4)
    while alert := alerts.receive():
        app.append("alerts", len(alert))


APPS = {app.__name__: app for app in (social, drive, quiz, weather, podcast, courier, shop, monitor)}
