"""Times `noworse replay` beside Vowpal Wabbit, on seeded workloads that it writes once.

    python bench/speed.py WORK_FOLDER [--noworse PATH] [PART ...]

The parts are `peers`, `features`, `sizes` and `keys`. Times are the best of several whole
processes, run in turn: VW's two threads overlap in some runs and not in others. The start-up of
VW's Python launcher is measured and taken off VW's times.
"""

import argparse
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import workloads
from timing import VW, Command, Run, print_header, print_row, race
from workloads import LOSSES, ROWS

Peer = tuple[str, Command]


@dataclass
class Bench:
    work: Path
    noworse: str
    repeats: int
    launch: float = 0.0
    alike: bool = True
    """Whether the peer has the same inputs and loss, so that losses can be compared."""

    def file(self, name: str, ending: str, rows: int | None = None) -> Path:
        rows = rows or ROWS[name]
        return workloads.write(self.work / f"{name}-{rows}.{ending}", name, rows)

    def ours(self, path: Path, *options: str | Path) -> Command:
        target = [] if path.suffix == ".vw" else ["--target", "_label"]
        return [self.noworse, "replay", path, "--json", *target, *options]

    def vw(self, path: Path, loss: str, *options: str | Path) -> Peer:
        csv = ["--csv"] if path.suffix == ".csv" else []
        return " ".join(["VW", *csv]), [*VW, "-d", path, "--loss_function", loss, *csv, *options]

    def vw_cached(self, path: Path, loss: str) -> Peer:
        _, command = self.vw(path, loss, "--cache_file", path.with_suffix(".cache"))
        race([command], 1)
        return "VW, its cache", command

    def compare(self, job: str, ours: Command, peer: Peer | None = None) -> Run:
        mine, *theirs = race([ours, *([peer[1]] if peer else [])], self.repeats)
        cells = [job, f"{mine.summary()['rows']:,}", f"{mine.seconds:.3f}", f"{mine.megabytes:.0f}"]
        if peer:
            seconds = theirs[0].seconds - (self.launch if peer[0].startswith("VW") else 0)
            losses = mine.mean_loss(), theirs[0].mean_loss()
            ratio = f"{losses[0] / losses[1]:.3f}" if self.alike and losses[0] and losses[1] else ""
            cells += [peer[0], f"{seconds:.3f}", f"{seconds / mine.seconds:.1f}", ratio]
        print_row(cells + [""] * (8 - len(cells)))
        return mine


def peers(bench: Bench) -> None:
    for name, loss in LOSSES.items():
        path = bench.file(name, "vw")
        bench.compare(f"{name}, VW text", bench.ours(path), bench.vw(path, loss))
    text, csv, parquet = (bench.file("clicks", ending) for ending in ("vw", "csv", "parquet"))
    bench.compare("clicks, CSV", bench.ours(csv), bench.vw(csv, "logistic"))
    cached = bench.vw_cached(text, "logistic")
    bench.compare("clicks, Parquet", bench.ours(parquet), cached)
    bench.compare("clicks, Parquet, adagrad", bench.ours(parquet, "--learner", "adagrad"), cached)
    for name in LOSSES:
        alone = bench.ours(bench.file(name, "vw"), "--learner", "none", "--threads", "1")
        bench.compare(f"{name}, one thread, no learner", alone)
        bench.compare(f"{name}, one thread", bench.ours(bench.file(name, "vw"), "--threads", "1"))


def forecasts(path: Path, rows: int, keys: int, extras: bool) -> Path:
    """Ten feature columns, a key that goes round, and with `extras` a column for each role."""
    if not path.exists():
        random = np.random.default_rng(2)
        x = random.normal(size=(10, rows)).round(3)
        key = np.arange(rows) % keys
        b = 50 + 5 * x[0]
        y = (b + x[1] + 2 * random.normal(size=keys)[key] + random.normal(size=rows)).round(2)
        columns = {"_label": y, "b": b.round(2), "key": key} | {f"x{i}": v for i, v in enumerate(x)}
        if extras:
            columns |= {"new": (b + x[1]).round(2), "id": np.arange(rows)}
            columns |= {"time": np.arange(rows).astype("datetime64[s]")}
        with path.open("wb") as file:
            file.write((",".join(columns) + "\n").encode())
            rows_alone = pyarrow.csv.WriteOptions(include_header=False)
            pyarrow.csv.write_csv(pa.table(columns), file, rows_alone)
    return path


def features(bench: Bench) -> None:
    path = forecasts(bench.work / "forecasts.csv", 1_000_000, 100, extras=True)
    out = bench.work / "out"
    plain = ["--baseline", "b", "--ignore", "key,new,id,time"]
    vw = bench.vw(path, "squared")
    for loss in ("squared", "absolute", "quantile", "huber", "poisson"):
        like = {"absolute": "quantile", "huber": "squared"}.get(loss, loss)
        peer = bench.vw(path, like)
        bench.compare(f"{loss} loss", bench.ours(path, *plain, "--loss", loss), peer)
    jobs: dict[str, list[str | Path]] = {
        "delay of 1,000": ["--delay", "1000"],
        "time, delay of 1h": ["--time", "time", "--delay", "1h"],
        "ids": ["--id", "id"],
        "100 keys": ["--key", "key"],
        "100 segments": ["--segment", "key"],
        "challenger": ["--challenger", "new"],
        "report": ["--report", f"{out}.html", "--no-what-if"],
        "report with what-if runs": ["--report", f"{out}.html"],
    }
    for job, options in jobs.items():
        bench.compare(job, bench.ours(path, *plain, *options), vw)
    for ending in ("csv", "parquet"):
        ours = bench.ours(path, *plain, "--predictions", f"{out}.{ending}")
        bench.compare(f"predictions as {ending}", ours, bench.vw(path, "squared", "-p", out))
    packed = path.with_suffix(".csv.gz")
    if not packed.exists():
        subprocess.run(["gzip", "-k", "-1", path], check=True)
    unpacking: Peer = ("VW --csv", [*VW, "-d", packed, "--csv", "--compressed"])
    bench.compare("gzip", bench.ours(packed, *plain), unpacking)
    model = bench.work / "clicks.model"
    model.unlink(missing_ok=True)
    race([bench.ours(bench.file("clicks", "vw"), "--model", model)], 1)
    bench.compare("load a full model", [bench.noworse, "inspect", model, "--json"])


def sizes(bench: Bench) -> None:
    bench.compare("clicks, VW text", bench.ours(bench.file("clicks", "vw", 100)))
    for name, rows in (("dense3", 100), ("dense3", 5_000_000), ("dense5000", 100)):
        path = bench.file(name, "csv", rows)
        peer = bench.vw(path, "squared") if rows > 100 else None
        bench.compare(f"{name.removeprefix('dense')} columns, CSV", bench.ours(path), peer)
    path = bench.file("dense5000", "csv", 10_000)
    bench.compare("5000 columns, CSV", bench.ours(path), bench.vw(path, "squared"))
    for name in LOSSES:
        once = bench.file(name, "vw")
        bench.compare(f"{name}, VW text", bench.ours(once))
        bench.compare(f"{name}, the file ten times", bench.ours(once, *[once] * 9))


def keys(bench: Bench) -> None:
    path = forecasts(bench.work / "keys.csv", 10_000_000, 100_000, extras=False)
    bench.compare("one model", bench.ours(path, "--baseline", "b", "--ignore", "key"))
    bench.compare("100,000 keys", bench.ours(path, "--baseline", "b", "--key", "key"))
    late = bench.ours(path, "--baseline", "b", "--ignore", "key", "--delay", "1000000")
    summary = bench.compare("a million pending", late).summary()
    unguarded = summary["unguarded_loss"] / summary["baseline_loss"]
    print(f"\nLoss ratio at a million pending: {summary['ratio']:.4f} ({unguarded:.4f} unguarded)")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, features, sizes, keys)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the generated files (5 GB)")
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--noworse", default="noworse", help="a release build of the command")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_intermixed_args()
    given.work.mkdir(parents=True, exist_ok=True)
    setup = Bench(given.work, given.noworse, given.repeats)
    setup.launch = race([[*VW, "-d", "/dev/null"]], 5)[0].seconds
    for part in given.parts:
        print_header(part, "Rows", "Seconds", "MB", "Peer", "Its seconds", "Speed-up", "Loss ÷ its")
        setup.alike = part != "features"
        parts[part](setup)
