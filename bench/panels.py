"""Measures series, the warm-up and going live.

    python bench/panels.py DATA_FOLDER WORK_FOLDER [--noworse PATH] [PART ...]

The parts are `accuracy`, `streams`, `going_live`, `replay_speed` and `daily_job`. The first three
read `panels/` and `streams/` with their `reference.json`; the others write seeded panels once.
"""

import argparse
import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from speed import write_csv
from timing import COLUMNS, VW, Command, print_header, print_row, race, run

COLUMN_ROLES = "--target y --baseline baseline --loss squared"
PANEL_ROLES = f"{COLUMN_ROLES} --series series --time time --issue-time issued"
DAY_DELAYED = ("load_ciso", "load_nyis", "load_spain", "seoul")
WAITS, STARTS, SERIES = 100, 40, 30_000


@dataclass
class Bench:
    data: Path
    work: Path
    noworse: str

    def reference(self, folder: str) -> dict[str, Any]:
        return dict(json.loads((self.data / folder / "reference.json").read_text()))

    def replay(self, path: Path, options: str) -> dict[str, Any]:
        summary = run([self.noworse, "replay", path, "--json", *options.split()]).summary()
        assert summary["violations"] == 0, path
        return {**summary, "unguarded": summary["unguarded_loss"] / summary["baseline_loss"]}


def print_table(names: list[str], rows: dict[str, list[float]]) -> list[float]:
    """Prints rows of ratios with their geometric means, and gives those."""
    means = [geometric_mean(column) for column in zip(*rows.values(), strict=True)]
    print_header(*names)
    for name, figures in {**rows, "Geometric mean": means}.items():
        print_row([name, *(f"{figure:.4f}" for figure in figures)])
    return means


def accuracy(bench: Bench) -> None:
    rows = {}
    for name, known in bench.reference("panels").items():
        path, options = bench.data / f"panels/{name}.csv.gz", f"{PANEL_ROLES} --label-time known"
        if quantiles := known.get("quantiles"):
            options += f" --ignore {','.join(quantiles['columns'])}"
        strict = bench.replay(path, options)
        warm = bench.replay(path, f"{options} --warm-up {known['warm_up']}")
        rows[name] = [strict["ratio"], warm["ratio"], warm["unguarded"], 1 + warm["tolerance"]]
        rows[name] += [known[peer] for peer in ("strict", "warm", "ewma", "lightgbm")]
    ours = ["Strict", "Warm-up", "Unguarded", "Allowed with it"]
    print_table(["Panel", *ours, "Prototype, strict", "Warm-up", "Tracker", "LightGBM"], rows)


def stream_options(path: Path, delay: int) -> str:
    time = "--time time" if "time" in pd.read_csv(path, nrows=1) else ""
    return f"--target y --baseline baseline {time} --delay {delay}"


def streams(bench: Bench) -> None:
    rows = {}
    for name, known in bench.reference("streams").items():
        path = bench.data / f"streams/{name}.csv.gz"
        options = stream_options(path, known["delay"])
        warm = f"{options} --warm-up {WAITS * max(known['delay'], 1)}"
        rows[name] = [bench.replay(path, each)["ratio"] for each in (options, warm)]
    print_table(["Stream", "Strict", "Warm-up"], rows)


def going_live(bench: Bench) -> None:
    """Goes live on evenly spaced days after the first quarter of a stream, and stops 30 days on.

    A daily job predicts a day's rows together, and has their labels before the next. Row by row,
    each label comes a day's rows later. A stream's figure is the mean ratio over the starts.
    """
    part = bench.work / "part.parquet"
    for mode in ("Daily job", "Row by row"):
        rows = {}
        for name in DAY_DELAYED:
            path = bench.data / f"streams/{name}.csv.gz"
            frame, day = pd.read_csv(path), bench.reference("streams")[name]["delay"]
            days, runs, timing = len(frame) // day, [], f"--delay {day}"
            if mode == "Daily job":
                frame["issued"] = pd.Timestamp(0) + pd.to_timedelta(frame.index // day, "D")
                frame["known"] = frame.issued + pd.Timedelta(days=1)
                timing = "--issue-time issued --label-time known"
            for start in np.linspace(days // 4, days - 30, STARTS).astype(int):
                frame[: (start + 30) * day].to_parquet(part)
                options = f"{COLUMN_ROLES} --time time {timing} --go-live {start * day}"
                strict = bench.replay(part, options)
                warm = bench.replay(part, f"{options} --warm-up {WAITS * day}")
                runs.append([strict["ratio"], warm["ratio"], warm["unguarded"]])
            rows[name] = np.mean(runs, axis=0).tolist()
        *guarded, unguarded = print_table([mode, "Strict", "Warm-up", "Unguarded"], rows)
        shares = [f"{(1 - ratio) / (1 - unguarded):.1%}" for ratio in guarded]
        print(f"\nShare of the unguarded gain: {shares[0]} strict, {shares[1]} with the warm-up")


def day_of_sales(day: int, series: int, horizons: int) -> pa.Table:
    """One day's forecasts of daily sales, with a price, a promotion and a shop."""
    level = np.exp(np.random.default_rng(0).normal(2, 1, series))
    columns: dict[str, list[Any]] = {name: [] for name in ("y", "price", "promotion")}
    for horizon in range(1, horizons + 1):
        random = np.random.default_rng(1 + day + horizon)
        price, promotion = random.normal(5, 0.5, series).round(2), random.random(series) < 0.1
        demand = level * np.exp(0.2 * np.sin(day + horizon) + 0.5 * promotion - 0.2 * (price - 5))
        for name, values in zip(
            columns, (random.poisson(demand), price, +promotion.view("i1")), strict=True
        ):
            columns[name].append(values)
    number, issued = np.repeat(np.arange(series), horizons), np.datetime64("2025-01-01") + day
    return pa.table(
        {
            "series": pa.array([f"item{each}" for each in range(series)]).take(number),
            "shop": pa.array([f"shop{each}" for each in range(10)]).take(number % 10),
            "issued": np.full(len(number), issued),
            "time": issued + np.tile(np.arange(1, horizons + 1), series),
            "baseline": level[number].round(2),
            **{name: np.column_stack(values).ravel() for name, values in columns.items()},
        }
    )


def panel_file(path: Path, days: int, series: int, horizons: int, by_series: bool = False) -> Path:
    if not path.exists():
        table = pa.concat_tables(day_of_sales(day, series, horizons) for day in range(days))
        table = table.sort_by("series") if by_series else table
        write_csv(path, table) if path.suffix == ".csv" else pyarrow.parquet.write_table(
            table, path
        )
    return path


def replay_speed(bench: Bench) -> None:
    print_header(*COLUMNS[:-1], "Rows a second")
    for job, ending, days, series, horizons, by_series in [
        ("30,000 series", "csv", 334, SERIES, 1, False),
        ("30,000 series, a third as long", "csv", 111, SERIES, 1, False),
        ("3,000 series, 7 horizons", "csv", 477, 3000, 7, False),
        ("3,000 series, 7 horizons, Parquet", "parquet", 477, 3000, 7, False),
        ("3,000 series, 7 horizons, sorted by series", "csv", 477, 3000, 7, True),
        ("100 series, 4 horizons", "csv", 150, 100, 4, False),
    ]:
        name = f"panel-{days}-{series}-{horizons}-{by_series}.{ending}"
        path = panel_file(bench.work / name, days, series, horizons, by_series)
        ours: Command = [bench.noworse, "replay", path, "--json", *PANEL_ROLES.split()]
        header = "series,shop,issued,time,baseline,_label,price,promotion"
        peer: Command = [*VW, "-d", path, "--csv", "--csv_header", header]
        mine, *theirs = race([ours, peer] if ending == "csv" else [ours], 2)
        rows = mine.summary()["rows"]
        cells = [job, f"{rows:,}", f"{mine.seconds:.2f}", f"{mine.megabytes:.0f}"]
        for each in theirs:
            cells += ["VW --csv", f"{each.seconds:.2f}", f"{each.seconds / mine.seconds:.1f}"]
        print_row([*cells, *[""] * (7 - len(cells)), f"{rows / mine.seconds:,.0f}"])


def daily_job(bench: Bench) -> None:
    """Runs `learn` and `predict` for 60 days, and times the last day's again on copies."""
    print_header("Series", "Horizons", "Learn, seconds", "Predict, seconds", "Bytes a series")
    model, copy = bench.work / "daily.model", bench.work / "copy.model"
    today, actuals = bench.work / "today.csv", bench.work / "actuals.csv"
    for horizons in (1, 7):
        model.unlink(missing_ok=True)
        for day in range(60):
            write_csv(today, day_of_sales(day, SERIES, horizons).drop_columns("y"))
            served = ["--predictions", str(bench.work / "p.csv")]
            jobs: list[Command] = [["predict", today, *PANEL_ROLES.split(), *served]]
            if day:
                write_csv(actuals, day_of_sales(day - 1, SERIES, 1).select(["series", "time", "y"]))
                jobs.insert(0, ["learn", actuals])
            seconds = []
            for job in jobs:
                tries = []
                for _ in range(3 if day == 59 else 0):
                    shutil.copy(model, copy)
                    tries.append(run([bench.noworse, *job, "--model", copy, "--moved"]).seconds)
                seconds.append(min([*tries, run([bench.noworse, *job, "--model", model]).seconds]))
        size = model.stat().st_size // SERIES
        print_row([f"{SERIES:,}", horizons, *(f"{each:.2f}" for each in seconds), f"{size:,}"])


def main(description: str | None, functions: list[Callable[[Bench], None]]) -> None:
    parts = {function.__name__: function for function in functions}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the generated files (3 GB)")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--noworse", default="noworse", help="a release build of the command")
    given = parser.parse_intermixed_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for part in given.parts:
        parts[part](Bench(given.data, given.work, given.noworse))


if __name__ == "__main__":
    main(__doc__, [accuracy, streams, going_live, replay_speed, daily_job])
