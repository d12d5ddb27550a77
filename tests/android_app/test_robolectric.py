"""Runs the JUnit tests of java/robolectric: the app and the real engine on the frameworks of Android 8 and 16."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.android_app.jvm import BUNDLED, SOURCES, TEST_SOURCES, TOOLS, compile_java, run_java
from tests.android_app.plans import row, write_plan
from tests.traces.make import MS, S, trace_of

pytestmark = pytest.mark.alone

JAVA = TEST_SOURCES / "robolectric"
CASES = [
    (path.stem, name)
    for path in sorted(JAVA.rglob("*Test.java"))
    for name in re.findall(r"@Test\s+public void (\w+)", path.read_text())
]
APIS = (26, 36)
OPENS = ("java.lang", "java.util", "java.io", "java.net", "java.security", "java.text", "jdk.internal.access")


WORKLOADS = {
    "files": [
        row("file_write", 0, 1, "data/f1", 4096),
        row("cpu", 5, 2, amount=2 * MS),
        row("file_read", 10, 1, "external/f2", 4096),
    ],
    "long_screen": [row("screen", 0, 600_000, amount=128)],
    "long_lock": [row("wakelock", 0, 600_000, "partial/w1")],
    "screen": [
        row("foreground", 0, 2900),
        row("screen", 1200, 600, amount=51),
        row("screen", 1800, 600, amount=255),
        row("frames", 1400, 1000, amount=30),
    ],
    "states": [
        row("wakelock", 0, 600, "partial/w1"),
        row("location", 0, 600, "gps/l1", 2 * S),
        row("sensor", 0, 600, "gyroscope/s1", 20 * MS),
        row("ble_scan", 0, 600, "low_latency/b1"),
        row("nfc", 0, 600),
    ],
    "standby": [row("cpu", minute * 60_000, 5, amount=5 * MS) for minute in range(0, 61, 5)],
}


def write_plans(folder):
    folder.mkdir()
    for name, rows in WORKLOADS.items():
        write_plan(trace_of(rows), folder / f"{name}.plan")
    write_plan(trace_of(WORKLOADS["files"]), folder / "too_big.plan", file_space=np.full(3, 2**60))
    plan = (folder / "files.plan").read_bytes()
    (folder / "other_version.plan").write_bytes(plan[:4] + (99).to_bytes(4, "big") + plan[8:])


def run_junit(libraries, api, folder):
    write_plans(folder)
    done = run_java(
        libraries,
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENS),
        "-XX:TieredStopAtLevel=1",
        "-Drobolectric.offline=true",
        f"-Drobolectric.dependency.dir={TOOLS}",
        f"-Drobolectric.enabledSdks={api}",
        "-Drobolectric.alwaysIncludeVariantMarkersInTestName=true",
        f"-Djava.io.tmpdir={folder}",
        f"-Dplans={folder}",
        "org.tracemix.app.Report",
        *sorted({f"org.tracemix.app.{suite}" for suite, _ in CASES}),
        timeout=280,
    )
    (folder / "output.txt").write_text(done.stdout + done.stderr)
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def junit_output(need, app_classes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("robolectric")
    libraries = [app_classes, *sorted(TOOLS.glob("robolectric/*.jar")), need(TOOLS / "android-all-35.jar")]
    classes = compile_java([JAVA], folder / "classes", libraries)
    settings = classes / "com" / "android" / "tools" / "test_config.properties"
    settings.parent.mkdir(parents=True)
    settings.write_text(
        f"android_merged_manifest={SOURCES / 'app' / 'AndroidManifest.xml'}\n"
        f"android_resource_apk={BUNDLED / 'tracemix.apk'}\n"
        "android_custom_package=org.tracemix.app\n"
    )
    # Side by side, since both mostly wait.
    with ThreadPoolExecutor() as pool:
        runs = {api: pool.submit(run_junit, [classes, *libraries], api, folder / str(api)) for api in APIS}
    return {api: run.result() for api, run in runs.items()}


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("suite", "name"), CASES)
def test_on_android(junit_output, suite, name, api):
    verdict = re.search(rf"^(PASSED|FAILED) {name}\[{api}\]\(\S+\.{suite}\).*?^END$", junit_output[api], re.M | re.S)
    assert verdict, junit_output[api][-4000:]
    assert verdict[1] == "PASSED", verdict[0]
