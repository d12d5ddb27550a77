"""A conversation in Chromium, and then Mosquitto's client storing pushed messages with SQLite."""

import random
import socket
import subprocess
import time
from contextlib import closing

from scripts.library.browser import START_UP, Page, chromium, record_browser
from scripts.library.studio import HURRIED, Take, entry, excerpt, in_background, scratch, times_of, with_rows
from scripts.library.web import DELAYS, photograph
from tracemix.traces.table import Trace, concat
from tracemix.traces.units import SECOND

FRONT_S, BACK_S = 40, 120
PAGE = b"""<!doctype html><body style="font:17px sans-serif"><main></main><input autofocus style="width:95%"><script>
const [list, field] = document.querySelectorAll('main, input');
function show(element) {
  list.append(element);
  field.scrollIntoView();
  localStorage.setItem('chat', list.innerHTML);
}
const bubble = text => Object.assign(document.createElement('p'), {textContent: text});
async function send(id, withPicture) {
  show(bubble(field.value));
  const answer = await fetch(`/message/${id}/${encodeURIComponent(field.value)}`);
  field.value = '';
  show(bubble(await answer.text()));
  if (withPicture) show(Object.assign(new Image(300, 225), {src: `/picture/${id}`}));
}
</script>"""
SUBSCRIBE = (
    "mosquitto_sub -h 127.0.0.1 -p {port} -t chat -q 1 -k 30 -W {seconds} -F \"insert into messages values ('%x');\" "
    "| sqlite3 -cmd 'create table messages (text)' chat.db"
)
JOINED = (
    f"Two recordings, joined: {FRONT_S} s in the foreground by Chromium, then {BACK_S} s in the background by the "
    "others. A script added the foreground row, and a wake lock over each waking in the background. "
    "It removed the client's idle loop between those."
)


def _site(path: str) -> tuple[str, bytes] | None:
    match path.split("/")[1:]:
        case [""]:
            return "text/html", PAGE
        case ["message", _, text]:
            return "text/plain", text[::-1].encode() * 3
        case ["picture", number]:
            return "image/jpeg", photograph(800, 600, int(number))
    return None


def _conversation(seed: int) -> Trace:
    rng = random.Random(seed)

    def talk(page: Page) -> None:
        end = time.monotonic() + FRONT_S
        page.open("/")
        while time.monotonic() < end:
            time.sleep(rng.uniform(1.5, 4))
            for letter in rng.choices("etaoinshr  ", k=rng.randint(6, 22)):
                page.call("Input.insertText", text=letter)
                time.sleep(rng.uniform(0.12, 0.3))
            page.run(f"send({rng.randrange(10**6)}, {int(rng.random() < 0.4)})")

    return record_browser(_site, talk, FRONT_S, seed)


def _pushes(seed: int) -> Trace:
    rng = random.Random(seed)
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    publish = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-t", "chat", "-q", "1", "-s"]
    with scratch() as folder, subprocess.Popen(["mosquitto", "-p", str(port)], stderr=subprocess.DEVNULL) as broker:
        try:
            with Take(["sh", "-c", SUBSCRIBE.format(port=port, seconds=BACK_S + 5)], folder) as take:
                end = time.monotonic() + BACK_S
                while time.monotonic() + (pause := rng.uniform(4, 13)) < end:
                    time.sleep(pause)
                    subprocess.run(publish, input=rng.randbytes(int(rng.lognormvariate(6, 0.8))), check=True)
        finally:
            broker.terminate()
        trace = take.trace()
    return excerpt(trace, times_of(trace, "net_connect", f":{port}")[0] + SECOND, BACK_S)


def record(seed: int = 1) -> Trace:
    front, back = _conversation(seed), _pushes(seed)
    back = back.with_columns(t_ns=back.ints("t_ns") + FRONT_S * SECOND)
    back = in_background(back.with_meta(duration_ns=(FRONT_S + BACK_S) * SECOND))
    trace = with_rows(concat([front, back], back.meta), "foreground", t_ns=[0], dur_ns=FRONT_S * SECOND)
    origin = f"{chromium()} on a generated chat page; mosquitto_sub and sqlite3 with a local MQTT broker"
    notes = [JOINED, HURRIED, START_UP, DELAYS]
    return entry(trace, "messaging", seed, "Typing in a chat, then pushed messages", origin, notes)
