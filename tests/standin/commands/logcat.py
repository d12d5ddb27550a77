"""Android's `logcat`, for the event log's screen and activity changes."""

from tests.standin.accounts import accounts_of, wall_ms


def main(call):
    if call.args[:6] != ["-d", "-b", "events", "-v", "epoch", "-s"]:
        raise call.unknown()
    for ms, tag, text in list(accounts_of(call.android).event_log):
        if tag in call.args:
            call.print(f"         {wall_ms(ms) / 1000:.3f}  1500  1530 I {tag}: {text}")
