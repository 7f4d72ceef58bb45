"""Measures label windows, and baselines that are replaced.

    python bench/live.py DATA_FOLDER WORK_FOLDER [--noworse PATH] [PART ...]

The parts are `windows` and `retraining`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from panels import Bench, main
from timing import print_header, print_row

DAY = pd.Timedelta(days=1)
CLICKS = "--target y --baseline baseline --loss logistic --time time --label-time known"


def clicks(rows: int, bias: float, reversed_share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Impressions at 5,000 a day, and a log of their clicks, of which some are taken back."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 3))
    margin, time = (
        x @ [0.8, -0.5, 0.3] - 2.5,
        pd.Timestamp(2025, 1, 1) + DAY * np.arange(rows) / 5000,
    )
    frame = pd.DataFrame(x, columns=[*"abc"]).assign(id=range(rows), time=time)
    frame["baseline"] = 1 / (1 + np.exp(-margin - bias))
    log = frame[random.random(rows) < 1 / (1 + np.exp(-margin))][["id", "time"]]
    log = log.assign(y=1, known=log.time + DAY * random.exponential(0.02, len(log)).clip(0, 0.4))
    undone = log.sample(frac=reversed_share, random_state=0)
    undone = undone.assign(y=0, known=undone.known + DAY * random.uniform(0, 0.5, len(undone)))
    return frame, pd.concat([log, undone]).sort_values("known").drop(columns="time")


def windows(bench: Bench) -> None:
    print_header("Rows", "Ratio", "Unguarded", "Labels booked", "Recomputed from the last labels")
    path, window = bench.data / "panels/hotel_cancellations.csv.gz", "--label-window 1d"
    for name, options in (("Hotel bookings, no window", ""), ("Hotel bookings", window)):
        summary = bench.replay(path, f"{CLICKS} --issue-time issued {options}")
        print_row(
            [
                name,
                f"{summary['ratio']:.4f}",
                f"{summary['unguarded']:.4f}",
                summary["labelled"],
                "",
            ]
        )
    rows, labels, served = (bench.work / f"{name}.parquet" for name in ("rows", "labels", "served"))
    for name, bias, share in (
        ("A perfect baseline", 0.0, 0.0),
        ("40% of clicks reversed", 0.0, 0.4),
    ):
        frame, log = clicks(300_000, bias, share)
        frame.to_parquet(rows, index=False)
        log.to_parquet(labels, index=False)
        options = (
            f"{CLICKS} --id id --labels {labels} {window} --expire-label 0 --predictions {served}"
        )
        summary = bench.replay(rows, options)
        y = log.groupby("id").y.last().reindex(frame.id, fill_value=0).to_numpy()
        closed = slice(summary["labelled"])
        losses = [
            -np.log(np.where(y == 1, p, 1 - p))[closed].cumsum()
            for p in (pd.read_parquet(served).prediction[: len(y)], frame.baseline)
        ]
        assert (losses[0] <= 1.01 * losses[1]).all()
        ratios = (summary["ratio"], summary["unguarded"], losses[0][-1] / losses[1][-1])
        cells = [f"{ratio:.4f}" for ratio in ratios]
        print_row([name, *cells[:2], summary["labelled"], cells[2]])


def replaced(bench: Bench) -> Iterator[tuple[str, pd.DataFrame, Any, str]]:
    """Rows with a good baseline, the label waits from its replacement to each row, and flags."""
    for name, known in bench.reference("streams").items():
        if known["loss"] == "squared" and known["delay"]:
            frame = pd.read_csv(bench.data / f"streams/{name}.csv.gz")
            waits = (frame.index - len(frame) // 2) / known["delay"]
            yield name, frame, waits, f"--time time --delay {known['delay']}"
    random = np.random.default_rng(0)
    x = random.normal(size=20_000)
    frame = pd.DataFrame({"x": x, "baseline": x, "y": x + random.normal(size=len(x))})
    yield "A simulated stream", frame, (frame.index - 15_000) / 24, "--delay 24"
    made, item, ahead = (each.ravel() for each in np.indices((400, 200, 7)))
    size, start = np.exp(random.normal(3, 1, 200))[item], pd.Timestamp(2024, 1, 1)
    y = random.poisson(np.exp(np.log(size[: 200 * 7 : 7, None]) + np.zeros(410)))[
        item, made + ahead
    ]
    times = {"issued": start + made * DAY, "time": start + (made + ahead + 1) * DAY}
    frame = pd.DataFrame({"series": item, **times, "baseline": size, "y": y})
    flags = "--series series --time time --issue-time issued"
    yield "A simulated panel, 7 horizons", frame, made - 350, flags


def retraining(bench: Bench) -> None:
    """The old baseline is too low by three median errors. Figures are over the new baseline's."""
    spans = [(0, 1), (0, 10), (0, 50), (0, 2), (2, 10), (2, 50)]
    names = [
        f"{'Announced' if at < 3 else 'Not'}, waits {a + 1} to {b}"
        for at, (a, b) in enumerate(spans)
    ]
    print_header("Rows", *names)
    rows, served = bench.work / "rows.parquet", bench.work / "served.parquet"
    for name, frame, waits, flags in replaced(bench):
        size = (
            (frame.y - frame.baseline)
            .abs()
            .groupby(frame.get("series", frame.y * 0))
            .transform("median")
        )
        frame = frame.assign(baseline=frame.baseline - 3 * size * (waits < 0), version=waits >= 0)
        frame.to_parquet(rows)
        cells = []
        for role, chosen in (("--baseline-version", spans[:3]), ("--ignore", spans[3:])):
            options = f"--target y --baseline baseline --loss squared {flags} {role} version"
            bench.replay(rows, f"{options} --predictions {served}")
            ours, theirs = (
                (p - frame.y) ** 2 for p in (pd.read_parquet(served).prediction, frame.baseline)
            )
            within = ((waits >= first) & (waits < end) for first, end in chosen)
            cells += [f"{ours[each].sum() / theirs[each].sum():.3f}" for each in within]
        print_row([name, *cells])


if __name__ == "__main__":
    main(__doc__, [windows, retraining])
