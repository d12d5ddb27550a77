"""The shell script that runs on the phone for the length of a recording.

It needs no adb link and holds no wake lock. Its pauses stop while the phone sleeps, so it samples
only when the phone is awake anyway. If it ends by itself, it undoes the recording's settings.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tracemix.device.shell import Command, quote
from tracemix.recorder.phone import perfetto
from tracemix.recorder.phone.raw import SAMPLES, Setup

# Without a duration, the script ends this long after the computer last fetched from it.
PATIENCE_S = 60


@dataclass(frozen=True)
class Probe:
    """Shell text that is run before the start, after the end, and every `period_s` between."""

    name: str
    text: str
    period_s: int
    is_counter: bool = False


# mksh computes in 32 bits, so `now` is in hundredths of a second since the script began.
_SCRIPT = """\
cd {remote} || exit 1
trap '' HUP
exec >>{samples} 2>/dev/null </dev/null
echo $$ >pid
cat |&
read up _ </proc/uptime
first=${{up%.*}}
from={history_from}

clock() {{
  read up _ </proc/uptime
  now=$(( (${{up%.*}} - first) * 100 + 10#${{up#*.}} ))
}}
stamp() {{
  clock
  echo "{token} $1 $up $EPOCHREALTIME"
}}
# Uptime has a step of 10 ms. Just after a step it ties the wall clock to a fraction of that.
mark() {{
  clock
  was=$up
  while [ $up = $was ]; do clock; done
  stamp $1
  stamp .
}}
sample() {{
  stamp $1
  probe_$1
  echo
  stamp .
}}
pause() {{
  read -p -t {pause_s} _
  [ $? -gt 128 ] || sleep {pause_s}
}}
{probes}
{start_perfetto}
for name in {logs} {counters}; do sample $name; done
mark start
began=$now
{schedule}
until [ -e stop ] || [ ! -e pid ]; do
  pause
  clock
  {is_over} && break
{due}
done
mark end
for name in {counters} {logs}; do sample $name; done
{stop_perfetto}
# If the computer ended the recording, it does the undoing, and may already have begun another.
if [ -e pid ] && [ ! -e stop ]; then
{undo}
fi
mark done
rm pid
"""
_START_PERFETTO = """\
{{ cat config | perfetto -c - -o {target} & echo $! >tracer; }} | cat >{copy} &
copier=$!
for _ in 1 2 3 4 5 6 7 8 9 10; do [ -e {path} ] && break; sleep 0.3; done
sleep 1"""
_STOP_PERFETTO = "kill -TERM $(cat tracer); wait $copier"


def sampler_script(setup: Setup, probes: Sequence[Probe], history_from: int, undo: Sequence[Command]) -> str:
    if setup.duration_ns is None or setup.frida:
        is_over = f"{{ read alive _ <alive && (( ${{up%.*}} - ${{alive%.*}} > {PATIENCE_S} )); }}"
    else:
        is_over = f"(( now - began >= {-(-setup.duration_ns // 10**7)} ))"
    target, copy = perfetto.output(setup, setup.remote_perfetto)
    start_perfetto = _START_PERFETTO.format(path=setup.remote_perfetto, target=target, copy=copy)
    timed = [probe for probe in probes if probe.period_s]
    return _SCRIPT.format(
        remote=setup.remote,
        samples=SAMPLES,
        token=setup.token,
        history_from=history_from,
        pause_s=0.25 if setup.unplugged else 0.1,
        probes="\n".join(f"probe_{probe.name}() {{\n  {probe.text}\n}}" for probe in probes),
        start_perfetto=start_perfetto if setup.has_perfetto else "",
        stop_perfetto=_STOP_PERFETTO if setup.has_perfetto else "",
        logs=" ".join(probe.name for probe in probes if not probe.is_counter),
        counters=" ".join(probe.name for probe in probes if probe.is_counter),
        schedule="\n".join(f"last_{probe.name}=$now" for probe in timed),
        due="\n".join(
            f"  (( now - last_{p.name} >= {p.period_s * 100} )) && last_{p.name}=$now && sample {p.name}" for p in timed
        ),
        is_over=is_over,
        undo="\n".join(f"{quote(command)} | cat >/dev/null" for command in undo) or ":",
    )
