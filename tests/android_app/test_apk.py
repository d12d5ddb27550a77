"""The committed APK and jar: signed, valid, made from this source, and safe on Android 8."""

import json
import re
import shutil
import subprocess
import zipfile

import pytest

from tests.android_app.jvm import BUNDLED, SOURCES, TEST_SOURCES, TOOLS, compile_java, run_java

APK = BUNDLED / "tracemix.apk"
APP = SOURCES / "app" / "org" / "tracemix" / "app"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=True).stdout


def test_check_passes_what_is_committed_and_names_what_is_not(need, tmp_path):
    need("aapt2")
    need(TOOLS / "dx.jar")
    folder = shutil.copytree(BUNDLED, tmp_path / "bundled")
    with zipfile.ZipFile(folder / "engine.jar", "a") as jar:
        jar.writestr("Stray.class", b"")
    checked = subprocess.run([SOURCES / "build", "check", "--folder", folder], capture_output=True, text=True)
    assert checked.returncode == 1
    # One build shows both: any other line is a committed file that does not match its source.
    assert checked.stderr.splitlines() == ["Out of date; run android_app/build.", "engine.jar: Stray.class"]


def test_it_is_signed_with_the_public_key_for_every_supported_android(need):
    verified = output_of(need("apksigner"), "verify", "--min-sdk-version", "26", "--print-certs", "-v", APK)
    assert "(APK Signature Scheme v2): true" in verified
    assert "CN=tracemix public key" in verified


def test_its_resources_are_stored_and_aligned_as_android_11_demands(need):
    output_of(need("zipalign"), "-c", "4", APK)
    with zipfile.ZipFile(APK) as apk:
        assert apk.getinfo("resources.arsc").compress_type == zipfile.ZIP_STORED


def test_its_dex_verifies_and_needs_no_desugaring(need):
    dump = output_of(need("dexdump"), "-d", APK)
    assert "DEX version '038'" in dump
    for name in ("app/ReplayService", "app/ReplayActivity", "app/ScreenAdmin", "engine/Platform"):
        assert f"Class descriptor  : 'Lorg/tracemix/{name};'" in dump
    assert "invoke-custom" not in dump


def test_its_manifest_lets_only_the_shell_and_the_system_in(need):
    tree = output_of(need("aapt2"), "dump", "xmltree", "--file", "AndroidManifest.xml", APK)
    entrances = {}
    for element in re.split(r"\n\s*E: ", tree):
        if element.startswith(("activity", "service", "receiver", "provider")):
            attributes = dict(re.findall(r'android:(\w+)\(\w+\)="?([^"\s]+)', element))
            entrances[attributes["name"]] = attributes["exported"] == "true" and attributes["permission"]
    assert entrances == {
        ".ReplayService": "android.permission.DUMP",
        ".ReplayActivity": False,
        ".ScreenAdmin": "android.permission.BIND_DEVICE_ADMIN",
    }
    assert "debuggable" not in tree


def test_its_versions_are_those_that_the_computer_expects(need):
    badging = output_of(need("aapt2"), "dump", "badging", APK)
    version = json.loads((BUNDLED / "build.json").read_text())["version_name"]
    assert f"name='org.tracemix.app' versionCode='1' versionName='{version}'" in badging
    assert "sdkVersion:'26'" in badging


@pytest.fixture(scope="module")
def missing_on_api_26(need, tmp_path_factory):
    """Lists (class, reference) for whatever the public API of Android 8 lacks."""
    libraries = [need(TOOLS / "animal-sniffer.jar"), *TOOLS.glob("robolectric/org.ow2.asm.asm-9*.jar")]
    sniffer = compile_java([TEST_SOURCES / "tools"], tmp_path_factory.mktemp("sniff"), libraries)

    def sniff(classes):
        done = run_java([sniffer, *libraries], "Sniff", TOOLS / "api-26.signature", classes)
        assert done.returncode == 0, done.stderr
        return re.findall(r"(\w+)[\w$]*\.class.*Undefined reference: (.*)", done.stdout)

    return sniff


def test_only_the_api_classes_call_what_android_8_lacks(app_classes, missing_on_api_26):
    missing = missing_on_api_26(app_classes)
    assert [(name, call) for name, call in missing if not re.fullmatch(r"Api\d\d", name)] == []
    assert {name for name, _ in missing} == {path.stem for path in APP.glob("Api*.java")}


def test_the_sniffer_sees_a_java_call_that_android_8_lacks(missing_on_api_26, tmp_path):
    (tmp_path / "Late.java").write_text('class Late { boolean blank() { return "".isBlank(); } }')
    assert missing_on_api_26(compile_java([tmp_path], tmp_path / "classes")) == [("Late", "boolean String.isBlank()")]


def test_each_use_of_an_api_class_is_guarded_by_its_level():
    uses = [
        (path.name, statement, level)
        for path in APP.glob("*.java")
        for statement in path.read_text().split(";")
        for level in re.findall(r"\bApi(\d\d)\.", statement)
    ]
    assert uses
    for name, statement, level in uses:
        guard = rf"SDK_INT (>= {level}( &&| \?|\) \{{)|< {level} \|\|)\s+Api{level}\."
        assert re.search(guard, statement), f"{name}: {statement.strip()}"
