"""Runs the commands of the walk-throughs as they are printed."""

import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"


@pytest.mark.parametrize(
    ("guide", "expected"),
    [
        ("forecast.md", ["Issued 24 predictions", "Settled 24 predictions", "The promise held"]),
        ("challenger.md", ["new has beaten the baseline", "in each of 2 segments"]),
    ],
)
def test_a_guide_runs(guide, expected, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (DOCS / guide).read_text(), re.DOTALL))
    done = subprocess.run(
        ["bash", "-eu", "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert [phrase for phrase in expected if phrase not in done.stdout] == []
