"""What a phone offers to its shell user, probed rather than guessed from the version."""

import re

from tracemix.device.phone import Phone


def services(phone: Phone) -> frozenset[str]:
    """The names that `dumpsys` takes."""
    lines = phone.run(["dumpsys", "-l"]).out.splitlines()
    return frozenset(line.strip() for line in lines if line.startswith(" "))


def has_command(phone: Phone, name: str) -> bool:
    return phone.run(["command", "-v", name]).ok


def is_debuggable(phone: Phone, package: str) -> bool:
    return phone.run(["run-as", package, "true"]).ok


def perfetto_sources(phone: Phone) -> frozenset[str]:
    """The data sources of a running Perfetto service; empty if there is none."""
    listing = phone.run(["perfetto", "--query"], timeout_s=20).out
    return frozenset(re.findall(r"\b(?:linux|android)\.[a-z_.]+", listing))
