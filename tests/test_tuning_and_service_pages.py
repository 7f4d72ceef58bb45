"""Runs the commands of two pages from top to bottom."""

import re
import socket
import subprocess
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def run(script, folder):
    done = subprocess.run(["bash", "-eu", "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tuning_page_runs(tmp_path):
    (tmp_path / "space.toml").write_text(blocks("tuning.md", "toml"))
    (tmp_path / "job").write_text("#!/bin/sh\necho 4\n")
    (tmp_path / "job").chmod(0o755)
    assert "Round 1 is booked at 4.2" in run(blocks("tuning.md", "sh"), tmp_path)


def test_the_service_page_runs(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    strict = """trap 'kill $(jobs -p)' EXIT; curl() { command curl --fail "$@"; }\n"""
    printed = run(strict + blocks("service.md", "sh").replace("8470", port), tmp_path)
    assert '{"id":"r1","outcome":"settled"}' in printed and '"loss":0.42' in printed
