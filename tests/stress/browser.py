"""Headless Chromium that makes no connection of its own."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def chromium(path):
    options = {"executable_path": path, "args": [*QUIET, ONLY_LOOPBACK]}
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as browser:
        yield browser
