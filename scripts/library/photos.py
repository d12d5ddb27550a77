"""GraphicsMagick does a gallery's work: thumbnails, views at screen size, and edits that it saves."""

import random
import subprocess
import time
from collections.abc import Iterator

from scripts.library.studio import Take, entry, excerpt, scratch, times_of, version_of
from scripts.library.web import photograph
from tracemix.traces.table import Trace

SECONDS = 50
PHOTOS = 16
EDITS = ("-modulate 110,120", "-rotate 90", "-crop 1800x1400+200+200", "-gamma 1.2")


def _steps(rng: random.Random) -> Iterator[str]:
    """Each step is what one tap causes."""
    while True:
        shown = rng.sample(range(PHOTOS), 4)
        yield "".join(f"convert -size 240x240 p{n}.jpg -thumbnail 240x240 small{n}.jpg\n" for n in shown)
        for n in shown[: rng.randint(1, 3)]:
            yield f"convert -size 1080x810 p{n}.jpg -resize 1080x810 view{n}.jpg\n"
        yield f"convert p{shown[0]}.jpg {rng.choice(EDITS)} -quality 90 edit{shown[0]}.jpg\n"


def record(seed: int = 1) -> Trace:
    rng = random.Random(seed)
    with scratch() as folder:
        for n in range(PHOTOS):
            (folder / f"p{n}.jpg").write_bytes(photograph(2560, 1920, seed * PHOTOS + n))
        command = ["env", "OMP_NUM_THREADS=1", "gm", "batch", "-stop-on-error", "on", "-"]
        with Take(command, folder, stdin=subprocess.PIPE) as take:
            time.sleep(3)
            end, steps = time.monotonic() + SECONDS + 1, _steps(rng)
            while time.monotonic() < end:
                take.tell(next(steps))
                time.sleep(rng.uniform(1.3, 2.8))
        trace = take.trace()
    trace = excerpt(trace, times_of(trace, "file_open", ".jpg")[0] - 100_000_000, SECONDS)
    origin = f"GraphicsMagick {version_of('gm', 'version')} on generated 5-megapixel pictures"
    return entry(trace, "photos", seed, "Thumbnails, views and saved edits of photos", origin)
