"""FFmpeg plays a generated HLS video from a local server, at its own speed."""

import subprocess

from scripts.library.studio import Take, entry, excerpt, scratch, times_of, version_of
from scripts.library.web import DELAYS, serving
from tracemix.traces.table import Trace

SECONDS = 60
FFMPEG = ["ffmpeg", "-nostdin", "-loglevel", "error"]
ENCODE = (
    "-f lavfi -i testsrc2=size=854x480:rate=25 -f lavfi -i anoisesrc=seed={seed} -t {seconds} -c:v libx264 "
    "-preset superfast -b:v 1000k -g 100 -c:a aac -b:a 96k -hls_time 4 -hls_playlist_type vod film.m3u8"
)
DECODING = (
    "It decoded in software, where a phone has hardware for that, and showed no picture. It read each segment as it "
    "played, so data comes steadily and not in the bursts of a buffering player."
)


def record(seed: int = 1) -> Trace:
    with scratch() as folder:
        subprocess.run([*FFMPEG, *ENCODE.format(seed=seed, seconds=SECONDS + 2).split()], cwd=folder, check=True)
        files = {f"/{path.name}": ("application/octet-stream", path.read_bytes()) for path in folder.iterdir()}
        with serving(files.get, seed) as port:
            play = f"-re -threads 1 -http_multiple 0 -i http://127.0.0.1:{port}/film.m3u8 -f null -"
            with Take([*FFMPEG, *play.split()], folder) as take:
                pass
        trace = take.trace()
    trace = excerpt(trace, times_of(trace, "net_connect", f":{port}")[0] - 1_000_000, SECONDS)
    origin = f"FFmpeg {version_of('ffmpeg', '-version')} on a generated HLS stream"
    return entry(trace, "streaming", seed, "480p video at 1.1 Mbit/s, in 4 s segments", origin, [DECODING, DELAYS])
