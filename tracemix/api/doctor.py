"""Says what this computer and a phone can record, replay and measure."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tracemix.api import findings
from tracemix.api.findings import Finding
from tracemix.api.options import Network
from tracemix.api.targets import LOCAL
from tracemix.device.adb import attached
from tracemix.device.link import PhoneLost
from tracemix.device.phone import Phone, open_phone
from tracemix.errors import TracemixError, UserError
from tracemix.remote_host.client import parse_address
from tracemix.replayer.phone import grants
from tracemix.replayer.phone.install import PACKAGE, bundled_version
from tracemix.replayer.phone.target import Options, PhoneTarget
from tracemix.replayer.target import Needs
from tracemix.traces.settings import Settings, check_settings


class _Options(Settings):
    network: Network = None


def doctor(
    *, device: str | None = None, self_test: bool = False, host: str | None = None, network: str | None = None
) -> dict[str, Any]:
    """Returns {"ok", "phone", "findings"}; each finding has an area, name, status, detail and remedy.

    It installs the app. `self_test` adds a replay of about a minute. Nothing in the result is personal.
    """
    options = Options(host, check_settings({"network": network}, _Options, "doctor").network)
    if self_test and device == LOCAL:
        raise UserError("--self-test needs a phone", "`tracemix demo` tests this computer.")
    found, described = list(findings.of_computer()), None
    private = [os.environ.get("ANDROID_SERIAL", ""), parse_address(host)[0] if host else ""]
    if device != LOCAL:
        private.append(device or "")
        try:
            with open_phone(device) as phone:
                private += [phone.serial, phone.properties.get("ro.serialno", "")]
                described = phone.describe()
                for finding in _of_phone(phone, options, self_test):
                    found.append(finding)
        except TracemixError as error:
            found.append(findings.failure("phone", "adb", error))
            with suppress(UserError):
                private += attached()
    return {
        "ok": all(finding.status != "failed" for finding in found),
        "phone": described,
        "findings": [
            {key: findings.impersonal(text, private) if key in ("detail", "remedy") else text for key, text in fields}
            for fields in (finding._asdict().items() for finding in found)
        ],
    }


def _of_phone(phone: Phone, options: Options, with_self_test: bool) -> Iterator[Finding]:
    text = "{maker} {model}, Android {android} (API {api}), {abi}, {build_type} build {build}"
    yield Finding("phone", "adb", "ok", text.format(**phone.describe()))
    probe = None
    try:
        probe = grants.ready_app(phone, screen=True)
        yield Finding("phone", "app", "ok", f"version {bundled_version()}, compiled ahead of time")
    except PhoneLost:
        raise
    except TracemixError as error:
        yield findings.failure("phone", "app", error)
    yield from findings.of_recording(phone, PACKAGE if probe else None)
    if probe:
        yield from findings.of_replaying(probe)
        yield (route := _of_route(phone, options, probe))
    yield from findings.of_measuring(phone, probe)
    if probe and with_self_test:
        from tracemix.api.self_test import self_test

        try:
            yield from self_test(phone.serial, options.host, options.network, has_route=route.status == "ok")
        except TracemixError as error:
            yield findings.failure("self-test", "run", error)


def _of_route(phone: Phone, options: Options, probe: dict[str, Any]) -> Finding:
    try:
        target = PhoneTarget(phone, options)
        target.prepare(Needs(0, tcp=True, udp=True))
        with target.route():
            name = options.network or probe["default_network"]
            signal = probe["networks"].get(name, {}).get("signal_dbm")
            detail = f"TCP and UDP reach the remote host over {name}" + (f", at {signal} dBm" if signal else "")
            return Finding("replay", "network", "ok", detail)
    except PhoneLost:
        raise
    except TracemixError as error:
        return findings.failure("replay", "network", error)._replace(status="gap")
