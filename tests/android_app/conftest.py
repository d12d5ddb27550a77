"""The app's classes, compiled once from their source."""

import pytest

from tests.android_app.jvm import SOURCES, TOOLS, compile_java


@pytest.fixture(scope="session")
def app_classes(need, tmp_path_factory):
    need("javac")
    framework = need(TOOLS / "android-all-35.jar")
    return compile_java([SOURCES / "engine", SOURCES / "app"], tmp_path_factory.mktemp("app"), [framework], release=8)
