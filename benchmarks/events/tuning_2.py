"""More apps that detection is tuned on: event loops, a scheduler, UDP, new connections."""

import asyncio
import sched
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.events.kit import App, line


def messenger(app: App) -> None:
    """One asyncio thread. A push only says that there is news, which it then fetches; the server sends keep-alives."""

    async def fetch() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", app.port)
        writer.write(line(f"get {app.between(0.05, 1.5):.3f} {app.whole(400, 30_000)} 0", 500))
        app.store(await reader.readline())
        writer.close()

    async def save_state() -> None:
        period = app.between(7, 11)
        while True:
            await asyncio.sleep(app.expect("timer", period * app.between(0.95, 1.05)))
            app.append("state", 900)

    async def listen() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", app.port)
        writer.write(line("subscribe 6 120") + line("heartbeat 9"))
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(save_state())
            async for message in reader:
                writer.write(line("ok", 12))
                if message.startswith(b"push"):
                    tasks.create_task(fetch())

    asyncio.run(listen())


def comet(app: App) -> None:
    """Long polls, each on a new connection, handled by a worker; presence is reported on a timer."""
    worker, presence = ThreadPoolExecutor(1), app.link()
    app.every(app.between(8, 12), 0.1, lambda: presence.ask(app.between(0.04, 0.3), 150))
    while True:
        link = app.link()
        link.send("poll 5 12", app.whole(600, 640))
        worker.submit(lambda answer: (app.compute(3, 15), app.store(answer)), link.receive())
        link.close()


def phone(app: App) -> None:
    """UDP: keep-alives that get no answer, invitations that are answered, and a registration on an alarm."""
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.connect(("127.0.0.1", app.port))
    udp.send(line("subscribe 7 900", 500))
    app.every(app.between(4, 6), 0.1, lambda: udp.send(line("alive")))
    app.every(app.between(13, 17), 0.05, lambda: udp.send(line("get 0.09 450 0", 550)), "alarm")
    while message := udp.recv(2048):
        if message.startswith(b"push"):
            udp.send(line("ringing", 350))
            app.compute(5, 20)
            app.append("calls", 200)


def backup(app: App) -> None:
    """Jobs upload in parts, retry after a short back-off, and wait long for the server to commit."""

    def upload() -> None:
        link = app.link()
        for _ in range(app.whole(1, 4)):
            app.compute(10, 30)
            link.ask(app.between(0.1, 0.5), 90, request=app.whole(50_000, 200_000))
            if app.random.random() < 0.2:
                time.sleep(app.between(0.3, 0.8))
        app.store(link.ask(app.between(1, 6), 300, request=200))
        link.close()

    app.now_and_then(1.5, 4, upload, "job")


def television(app: App) -> None:
    """A person starts clips that the server streams. Progress is reported on a timer, and comments are pushed."""
    video, progress, comments = app.link(), app.link(), app.link()
    comments.send("subscribe 8 400", 300)

    def play() -> None:
        app.compute(8, 20)
        video.send(f"stream {app.between(3, 8):.1f} 3000", 400)
        while not video.receive().startswith(b"end"):
            app.compute(0.5, 1.5)

    app.now_and_then(2, 5, play, "tap")
    app.every(5, 0.05, lambda: progress.ask(0.06, 40, request=700))
    while comment := comments.receive():
        app.append("comments", len(comment))


def dashboard(app: App) -> None:
    """One scheduler thread hands three jittered polls to a pool. One of the servers is slow."""
    scheduler, pool = sched.scheduler(time.monotonic, time.sleep), ThreadPoolExecutor(4)

    def repeat(period: float, slowest: float) -> None:
        link, busy = app.link(), threading.Lock()

        def refresh() -> None:
            with busy:
                app.append(f"panel{period}", len(link.ask(app.between(0.05, slowest), app.whole(500, 9000))))
                app.compute(2, 10)

        def fire() -> None:
            pool.submit(refresh)
            scheduler.enter(app.expect("timer", period * app.between(0.85, 1.15)), 0, fire)

        scheduler.enter(app.expect("timer", app.between(2, period)), 0, fire)

    repeat(app.between(3, 4), 0.3)
    repeat(app.between(5, 7), 0.6)
    repeat(app.between(9, 12), 5)
    scheduler.run()


def fitness(app: App) -> None:
    """Location fixes on one thread, every fifth of which is uploaded; alarms; a glance when the screen comes on."""
    link, count = app.link(), iter(range(10**6))

    def on_fix() -> None:
        app.compute(2, 6)
        app.append("track", 120)
        if next(count) % 5 == 4:
            link.ask(app.between(0.1, 1.2), 60, request=900)

    app.expect("request", 0, 3600, 3)
    app.every(3, 0.04, on_fix, "fix")
    app.now_and_then(9, 15, lambda: app.store(bytes(400)), "alarm")
    while True:
        time.sleep(app.expect("screen", app.between(8, 16), 3))
        app.compute(15, 40)


def notes(app: App) -> None:
    """A person edits; each edit is saved after a delay on another thread, then synced. Others' edits are pushed."""
    sync, shared = app.link(), app.link()
    shared.send("subscribe 14 2500", 250)

    def save() -> None:
        app.store(bytes(3000))
        sync.ask(app.between(0.08, 0.6), 120, request=3000)

    app.now_and_then(2, 7, lambda: (app.compute(5, 25), threading.Timer(0.5, save).start()), "tap")
    while edit := shared.receive():
        app.compute(4, 12)
        app.store(edit)


APPS = {app.__name__: app for app in (messenger, comet, phone, backup, television, dashboard, fitness, notes)}
