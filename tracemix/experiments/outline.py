"""An experiment as plain data, for its statistics and its report. It holds no serial, path or command."""

from typing import Any

from tracemix.analysis.conditions import changes_to_workload
from tracemix.experiments.design import Design
from tracemix.experiments.journal import Journal
from tracemix.experiments.trial import USUAL_BRIGHTNESS


def outline(design: Design, journal: Journal) -> dict[str, Any]:
    settings, frozen = design.settings, journal.frozen
    workloads = [
        {
            "name": workload.title,
            "sha256": digest,
            "actions": len(trace),
            "duration_s": trace.meta.duration_ns / 1e9,
            "origin": trace.meta.origin,
        }
        for workload, trace, digest in zip(settings.workloads, design.traces, design.hashes, strict=True)
    ]
    return {
        **settings.model_dump(mode="json", include={"repetitions", "warmup", "pilot", "seed", "measures", "detect"}),
        "cool_to": settings.cool_to,
        "brightness": settings.brightness,
        "usual_brightness": USUAL_BRIGHTNESS,
        "waived": frozen["waive"],
        "first_repetitions": frozen["repetitions"][0],
        "runs_planned": len(design.slots),
        "workloads": workloads,
        "variants": [
            {
                "name": variant.name,
                "has_setup": bool(variant.setup),
                "verified": variant.verify is not None,
                "reboot": variant.reboot,
                "timing": variant.timing,
                "changes": changes_to_workload({"settings": variant.model_dump(include={"scale", "rate"})}),
            }
            for variant in settings.variants
        ],
        "devices": [
            {
                "name": name,
                "rest_s": design.rest_ns(number) / 1e9,
                "bypassed_battery": device.bypassed_battery,
                "network": device.network,
                "workloads": [
                    {
                        "window_s": design.window_ns(number, index) / 1e9,
                        "tail_s": design.tail_ns(number, index) / 1e9,
                        "cpu_speed": speed,
                    }
                    for index, speed in enumerate(frozen["devices"][number]["cpu_speeds"])
                ],
            }
            for number, (name, device) in enumerate(zip(settings.device_names, settings.devices, strict=True))
        ],
    }
