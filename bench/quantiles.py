"""Measures several quantiles: given ones, ones made from a point forecast, and their speed.

    python bench/quantiles.py DATA_FOLDER WORK_FOLDER [--noworse PATH] [PART ...]

The parts are `given`, `from_point` and `speed`. `from_point` needs `pip install mapie numba`.
"""

from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
from conformal import LEVELS, PEERS, mapie, pinball
from panels import Bench, main, panel_file, print_table
from timing import Command, print_header, print_row, race

ROLES = "--target y --series series --time time --issue-time issued"
# MAPIE is fitted again for each row, which is too slow for larger panels.
MAPIE_ROWS = 12_000


def given(bench: Bench) -> None:
    rows, misses = {}, {}
    for name, known in bench.reference("panels").items():
        if peers := known.get("quantiles"):
            levels = ",".join(f"{column[1:]}={column}" for column in peers["columns"])
            options = f"{ROLES} --label-time known --quantiles {levels} --ignore baseline"
            summary = bench.replay(bench.data / f"panels/{name}.csv.gz", options)
            rows[name] = [summary["ratio"], peers["prototype"], peers["tracker"]]
            misses[name] = [summary["coverage"][side] for side in ("miss", "baseline_miss")]
            misses[name] += [peers["miss_prototype"], peers["miss_tracker"]]
    print_table(["Pinball loss", "noworse", "Prototype", "Tracking"], rows)
    misses["Mean"] = [fmean(column) for column in zip(*misses.values(), strict=True)]
    print_header("Miss", "noworse", "Baseline", "Prototype", "Tracking")
    for name, figures in misses.items():
        print_row([name, *(f"{figure:.4f}" for figure in figures)])


def from_point(bench: Bench) -> None:
    """Each method's pinball loss over that of noworse, at its best setting for the panel."""
    rows, public = {}, {}
    for name, known in bench.reference("panels").items():
        path = bench.data / f"panels/{name}.csv.gz"
        options = f"{ROLES} --label-time known --baseline baseline"
        options += f" --quantiles {','.join(map(str, LEVELS))}"
        if quantiles := known.get("quantiles"):
            options += f" --ignore {','.join(quantiles['columns'])}"
        summary, frame = bench.replay(path, options), pd.read_csv(path)
        losses = [min(pinball(each, frame.y) for each in peer(frame)) for peer in PEERS.values()]
        rows[name] = [loss / summary["loss"] for loss in (summary["baseline_loss"], *losses)]
        if len(frame) <= MAPIE_ROWS:
            public[name] = [pinball(each, frame.y) / summary["loss"] for each in mapie(frame)]
    print_table(["Loss ÷ noworse's", "Its own baseline", *PEERS], rows)
    print_table(["Loss ÷ noworse's", "MAPIE, split", "MAPIE, ACI"], public)


def speed(bench: Bench) -> None:
    print_header("Rows", "Baseline", "One level, seconds", "Nine", "Ratio", "99")
    panel = panel_file(bench.work / "quantiles.csv", 100, 3000, 7)
    frame = pd.read_csv(panel)
    spread = frame.assign(**{f"q{i}": (frame.baseline * i / 5).round(2) for i in range(1, 10)})
    spread.drop(columns="baseline").to_csv(columns := bench.work / "columns.csv", index=False)
    plain = "--target y --ignore series,issued,time --delay 24"
    nine = [round(i / 10, 1) for i in range(1, 10)]
    many = ",".join(map(str, np.arange(1, 100) / 100))
    for kind, roles in (("A panel", ROLES), ("A stream", plain)):
        others = ",".join(f"q{i}" for i in range(1, 10) if i != 5)
        named = ",".join(f"{level}=q{i}" for i, level in enumerate(nine, 1))
        points = [
            f"--baseline baseline --quantiles {each}"
            for each in ("0.5", ",".join(map(str, nine)), many)
        ]
        cases: list[tuple[str, Path, list[str]]] = [
            ("Given", columns, [f"--quantiles 0.5=q5 --ignore {others}", f"--quantiles {named}"]),
            ("A point", panel, points),
        ]
        for baseline, path, options in cases:
            start: Command = [bench.noworse, "replay", path, "--json", *roles.split()]
            one, *more = (
                run.seconds for run in race([[*start, *each.split()] for each in options], 2)
            )
            cells = [f"{each:.2f}" for each in (one, more[0], more[0] / one, *more[1:])]
            print_row([f"{kind} of {len(frame):,}", baseline, *cells])


if __name__ == "__main__":
    main(__doc__, [given, from_point, speed])
