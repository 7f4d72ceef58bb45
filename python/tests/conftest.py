import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def command(tmp_path):
    """Runs the package's command in the test's folder, and gives its JSON."""

    def run(*args):
        line = [sys.executable, "-m", "noworse", *map(str, args), "--json"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def sales():
    """A stream whose baseline misses a slope, a category and a level for each shop."""
    random, rows = np.random.default_rng(1), 3000
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "shop": random.choice(["north", "south", "west"], rows),
            "price": random.normal(size=rows),
            "stock": random.integers(0, 50, rows),
            "colour": random.choice(["red", "green", "blue"], rows),
            "sale": random.random(rows) < 0.3,
        }
    )
    frame["plan"] = 10 + frame.price
    missed = 2 * frame.price + 3 * (frame.colour == "red") + 2 * (frame.shop == "west")
    frame["y"] = frame.plan + missed + random.normal(size=rows)
    frame.loc[5::50, "price"] = np.nan
    return frame


@pytest.fixture
def keeps_promise():
    """Whether losses, in the order of their labels, stay within the promise after each."""

    def check(losses, baseline_losses, alpha=0.01):
        allowed = (1 + alpha) * np.cumsum(np.asarray(baseline_losses))
        return bool((np.cumsum(np.asarray(losses)) <= allowed * (1 + 1e-12)).all())

    return check
