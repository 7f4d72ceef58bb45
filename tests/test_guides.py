"""Runs the commands of the walk-throughs as they are printed."""

import re
import socket
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize(
    ("guide", "expected"),
    [
        ("forecast.md", ["Issued 480 predictions", "Settled 120 actuals", "The promise held"]),
        ("quantiles.md", ["The promise held", "in each of 120 series"]),
        ("live.md", ["The promise held", '"would_serve":0.1', "country = fr"]),
        ("challenger.md", ["new has beaten the baseline", "in each of 2 segments"]),
    ],
)
def test_a_guide_runs(guide, expected, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL))
    with socket.create_server(("127.0.0.1", 0)) as free:
        script = f"PORT={free.getsockname()[1]}\n{script}"
    done = subprocess.run(
        ["bash", "-eu", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert [phrase for phrase in expected if phrase not in done.stdout] == []
