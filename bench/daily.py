"""Runs daily `predict` and `learn` jobs on a real stream, repeating some and killing others.

python bench/daily.py DATA_FOLDER [--noworse PATH] [--days 200]
"""

import argparse
import contextlib
import random
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
from timing import Command, run


def rough(command: Command, chance: random.Random, counts: dict[str, int]) -> None:
    """Runs a job to its end, maybe after a killed try, and maybe twice."""
    if chance.random() < 0.3:
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.wait(chance.uniform(0, 0.008))
            job.kill()
        counts["killed"] += job.returncode < 0
    for again in range(1 + (chance.random() < 0.3)):
        counts["repeated"] += again
        run(command)


def main(noworse: str, stream: pd.DataFrame, days: int, folder: Path) -> None:
    chance, counts = random.Random(1), {"killed": 0, "repeated": 0}
    promise = ["--loss", "squared", "--label-range", "0:"]
    job: Command = [folder / "rows.csv", "--model", folder / "model", "--id", "time"]
    for day in range(days):
        rows = stream.iloc[24 * day : 24 * day + 24]
        rows[["time", "baseline"]].to_csv(folder / "rows.csv", index=False)
        roles = ["--baseline", "baseline", "--time", "time"]
        rough([noworse, "predict", *job, *roles, *promise], chance, counts)
        rows[["time", "y"]].to_csv(folder / "rows.csv", index=False)
        settled: Command = ["--target", "y", "--predictions", folder / f"settled-{day:04}.csv"]
        rough([noworse, "learn", *job, *settled], chance, counts)
    audit = run([noworse, "audit", *sorted(folder.glob("settled-*")), *promise, "--json"]).summary()
    model = run([noworse, "inspect", folder / "model", "--json"]).summary()
    assert audit["labelled"] == model["labelled"] == 24 * days and audit["loss"] == model["loss"]
    print(counts, {name: audit[name] for name in ("labelled", "violations", "ratio")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--noworse", default="noworse", help="the command")
    parser.add_argument("--days", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        load = pd.read_csv(given.data / "streams/load_nyis.csv.gz")
        main(given.noworse, load, given.days, Path(scratch))
