"""tracemix as users get it: installed outside the checkout, with no JDK, compiler or adb on the PATH."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def uv(*words):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, words)], check=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", requirement)
    return folder / "venv" / "bin"


def test_the_wheel_installs_one_name_and_a_small_library(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = archive.infolist()
    assert {file.filename.split("/")[0] for file in files if "dist-info" not in file.filename} == {"tracemix"}
    assert 0 < sum(file.file_size for file in files if "/traces/bundled/" in file.filename) < 5_000_000


def test_the_demo_runs_from_a_wheel(wheel, tmp_path):
    programs = install(wheel, tmp_path)
    environment = {"PATH": str(programs), "HOME": str(tmp_path)}
    done = subprocess.run(["tracemix", "demo", "--json"], cwd=tmp_path, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["status"] == "ok"
    assert [result["curves"][kind]["total_error"] for kind in ("net_recv", "file_read", "file_write")] == [0, 0, 0]
    assert (tmp_path / "tracemix-demo" / "run" / "observed.parquet").exists()
    assert (tmp_path / result["report"]).exists()


def test_a_git_url_installs_every_part(need, tmp_path):
    need("git")
    package = next(install(f"git+{ROOT.as_uri()}", tmp_path).parent.glob("lib/*/site-packages/tracemix"))
    listed = subprocess.check_output(["git", "ls-tree", "-r", "--name-only", "HEAD"], cwd=ROOT, text=True).split()
    parts = {path.name for path in (ROOT / "tracemix").iterdir() if path.is_symlink()}
    wanted = [name for name in listed if name.split("/")[0] in parts]
    assert len(wanted) > 100
    assert [name for name in wanted if not (package / name).is_file()] == []


def test_help_loads_no_heavy_library():
    script = "import sys; from tracemix.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"numpy", "pandas", "trio", "frida", "pydantic", "matplotlib"}.isdisjoint(loaded)
