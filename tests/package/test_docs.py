"""The manual's examples: all are checked, and those that need no phone, meter or server are run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tracemix
from tracemix.cli import build_parser
from tracemix.traces.library import locate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUNNABLE = ["timing", "comparing", "python-api", "profiles", "recording-programs", "library", "events"]
NEEDS_A_PHONE = re.compile(r"tracemix profile|me\.yaml")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["tracemix"]]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_and_links_exist(page):
    for _, text in blocks(page, "sh"):
        for words in commands(text):
            assert build_parser().parse_args(words).run_command
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], target


@pytest.mark.parametrize("name", RUNNABLE)
def test_examples_run(name, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / f"{name}.md"
    tracemix.mix({"duration": "2s", "apps": [{"trace": "maps"}]}, "app.parquet")
    for day in ("monday", "tuesday", "friday"):
        shutil.copy(locate("mail"), f"{day}.parquet")
    shutil.copytree(ROOT / "docs", "docs")
    for _, text in blocks(page, "yaml")[:1]:
        Path("day.yaml").write_text(text)

    ran = 0
    for language, text in blocks(page, "sh", "python"):
        text = text.replace("/tmp/", "")
        if language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
            ran += 1
        for words in commands(text) if language == "sh" and not NEEDS_A_PHONE.search(text) else ():
            done = cli(*words)
            assert done.code == 0, (words, done.err)
            ran += 1
    assert ran
