"""The apps that detection is scored on, and must never be tuned on."""

import asyncio
import sched
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.events.kit import App, line


def stocks(app: App) -> None:
    """One asyncio thread: pushed prices, a jittered poll of slow news, and a chart that is drawn on a timer."""

    async def poll(period: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", app.port)
        while True:
            await asyncio.sleep(app.expect("timer", period * app.between(0.85, 1.15)))
            writer.write(line(f"get {app.between(0.1, 3):.3f} {app.whole(800, 25_000)} 0.1", 410))
            app.append("news", len(await reader.readline()))

    async def draw(period: float) -> None:
        while True:
            await asyncio.sleep(app.expect("timer", period * app.between(0.95, 1.05)))
            app.compute(6, 18)

    async def listen() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", app.port)
        writer.write(line("subscribe 6 250", 180))
        async for price in reader:
            app.append("prices", len(price))

    async def run() -> None:
        await asyncio.gather(poll(app.between(5, 8)), draw(app.between(4, 7)), listen())

    asyncio.run(run())


def calendar(app: App) -> None:
    """A long poll, reminders on alarms, and a sync job. Each piece of work gets a new thread."""
    link = app.link()

    def sync() -> None:
        server = app.link()
        for _ in range(app.whole(1, 3)):
            app.store(server.ask(app.between(0.1, 2), app.whole(300, 9000), request=app.whole(300, 900)))
        server.close()

    app.now_and_then(7, 16, lambda: app.thread(lambda: app.compute(5, 15)), "alarm")
    app.now_and_then(9, 18, lambda: app.thread(sync), "job")
    while True:
        link.send("poll 7 10", 510)
        link.receive()
        app.thread(lambda: app.append("changes", 500))


def home(app: App) -> None:
    """UDP: a hub's reports, a person's switches that it confirms, and keep-alives without an answer."""
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.connect(("127.0.0.1", app.port))
    udp.send(line("subscribe 6 150", 90))
    app.every(app.between(6, 10), 0.1, lambda: udp.send(line("here", 20)))
    app.now_and_then(4, 12, lambda: (app.compute(3, 9), udp.send(line("get 0.12 45 0", 75))), "tap")
    while report := udp.recv(2048):
        app.store(report)


def scanner(app: App) -> None:
    """Three timers on one scheduler thread, which does the work itself: a scan, a flush, and an upload by a worker."""
    scheduler, worker, link = sched.scheduler(time.monotonic, time.sleep), ThreadPoolExecutor(1), app.link()
    tasks = {
        app.between(3, 5): lambda: app.compute(8, 30),
        app.between(6, 8): lambda: app.append("found", 700),
        app.between(9, 13): lambda: worker.submit(link.ask, app.between(0.2, 4), 100, 0, 5000),
    }

    def plan(period: float) -> None:
        delay = app.expect("timer", period * app.between(0.88, 1.12))
        scheduler.enter(delay, 0, lambda: (plan(period), tasks[period]()))

    for period in tasks:
        plan(period)
    scheduler.run()


def music(app: App) -> None:
    """Segments on a timer, read as they trickle in; a person's likes, sent after a delay; the server's keep-alives."""
    segments, likes, control = app.link(), app.link(), app.link()
    control.send("heartbeat 12", 140)
    app.every(6, 0.05, lambda: app.append("cache", len(segments.ask(0.1, 120_000, app.between(0.5, 2.5)))))

    def like() -> None:
        app.compute(4, 12)
        threading.Timer(0.4, likes.ask, (app.between(0.1, 0.8), 60)).start()

    app.now_and_then(4, 12, like, "tap")
    while control.receive():
        control.send("pong")


def taxi(app: App) -> None:
    """Fixes that are sent without an answer, and pushed offers on that connection which a looper shows in two steps."""
    link, looper = app.link(), ThreadPoolExecutor(1)
    link.send("subscribe 8 800", 260)
    app.expect("request", 0, 3600, 5)
    app.every(5, 0.04, lambda: looper.submit(lambda: (app.compute(2, 5), link.send("position", 110))), "fix")
    app.now_and_then(12, 25, lambda: looper.submit(app.compute, 15, 40), "screen")
    while offer := link.receive():
        looper.submit(app.store, offer)
        time.sleep(0.25)
        looper.submit(app.compute, 5, 15)


APPS = {app.__name__: app for app in (stocks, calendar, home, scanner, music, taxi)}
