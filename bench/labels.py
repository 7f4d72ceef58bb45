"""Counts the labels that are lost on real forecast panels, with default settings.

    python bench/labels.py DATA_FOLDER [--noworse PATH] [--jobs N]

Each file of `panels/` is replayed, and then goes through the command's `predict` and `learn` as it
would have live: one job of each for every issue time, or for every few if there are more than N.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import print_header, print_row, run

ROLES = ["--baseline", "baseline", "--key", "series", "--time", "time", "--issue-time", "issued"]


def counts(summary: dict[str, Any]) -> list[int]:
    return [summary[name] for name in ("labelled", "late_labels", "violations")]


def live(noworse: str, rows: pd.DataFrame, loss: str, jobs: int, folder: Path) -> dict[str, Any]:
    rows = rows.assign(id=np.arange(len(rows)))
    issued, known = (pd.to_datetime(rows[name]).to_numpy() for name in ("issued", "known"))
    times = np.unique(issued)
    starts = times[:: -(-len(times) // jobs)]
    job = np.searchsorted(starts, issued, "right") - 1
    # A label goes in before the first job that starts once it is known.
    label_job = np.maximum(np.searchsorted(starts, known), job + 1)
    model, table = folder / "live.model", folder / "rows.csv"
    for number in range(len(starts) + 1):
        rows.loc[label_job == number, ["series", "id", "y"]].to_csv(table, index=False)
        if number:
            run([noworse, "learn", table, "--model", model, "--target", "y"])
        if number < len(starts):
            rows[job == number].drop(columns=["y", "known"]).to_csv(table, index=False)
            run([noworse, "predict", table, "--model", model, "--id", "id", "--loss", loss, *ROLES])
    return run([noworse, "inspect", model, "--json"]).summary()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--noworse", default="noworse", help="a release build of the command")
    parser.add_argument("--jobs", type=int, default=60)
    given = parser.parse_args()
    kinds = ("booked", "late", "violations")
    print_header(
        "Panel", "Labels", *(f"{run}: {kind}" for run in ("Replay", "Live") for kind in kinds)
    )
    for path in sorted(given.data.glob("panels/*.csv.gz")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        replay = [given.noworse, "replay", path, "--target", "y", "--label-time", "known", "--json"]
        replayed = run([*replay, *ROLES]).summary()
        with tempfile.TemporaryDirectory() as work:
            served = live(given.noworse, frame, replayed["loss_name"], given.jobs, Path(work))
        print_row([path.name.split(".")[0], frame.y.count(), *counts(replayed), *counts(served)])
