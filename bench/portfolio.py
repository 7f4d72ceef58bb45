"""Portfolio results and speed, beside universal-portfolios.

    python bench/portfolio.py DATA [results|speed|scale|ledger ...] [--binary PATH]

DATA is a folder of price tables, or one with such a folder called `portfolio`. A file with
`relatives` in its name holds price relatives. `speed` needs `universal-portfolios` and `six`.
"""

from __future__ import annotations

import argparse
import importlib
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

pd: Any = importlib.import_module("pandas")

STRATEGIES = ["mix", "crp", "ogd", "eg", "ons", "up", "olmar", "pamr"]
FEES = [0.0, 0.001, 0.005]
MAX_MOVE = 0.5


@dataclass
class Run:
    summary: dict[str, Any]
    wall: float
    cpu: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(binary: Path, table: Path, *flags: object) -> Run:
    """Runs the whole command, from its start to its exit."""
    command = [binary, "portfolio", table, "--json", *flags]
    if "relatives" in table.name:
        command.append("--relatives")
    elif "with_index" in table.name:
        command += ["--index", "SP500"]
    wall, cpu = time.perf_counter(), children_cpu()
    done = subprocess.run([str(part) for part in command], capture_output=True, check=False)
    wall, cpu = time.perf_counter() - wall, children_cpu() - cpu
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode())
    return Run(json.loads(done.stdout), wall, cpu)


def show(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n**{title}**\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |", flush=True)


def results(binary: Path, tables: list[Path]) -> None:
    def cell(result: dict[str, Any]) -> str:
        return f"{result['wealth']:.4g} ({result['min_ratio']:.3g})"

    for table in tables:
        rows = []
        for fee in FEES:
            for strategy in STRATEGIES:
                flags = ["--strategy", strategy, "--fee", fee]
                default = run(binary, table, *flags).summary
                moves = run(binary, table, *flags, "--max-move", MAX_MOVE).summary
                cells = [default["unguarded"], default, moves, default["trivial_rival"]]
                broken = default["violations"] + moves["violations"]
                rows.append([f"{fee:.1%}", strategy, *map(cell, cells), str(broken)])
        title = (
            f"{table.name}: index {default['index_wealth']:.4g}, "
            f"{moves['large_moves']} moves past {MAX_MOVE:.0%}"
        )
        header = ["Unguarded", "Any prices", f"--max-move {MAX_MOVE}", "Trivial rival"]
        show(title, ["Fee", "Strategy", *header, "Violations"], rows)


def speed(binary: Path, tables: list[Path]) -> None:
    """The peer starts with its prices in memory; the command also starts up and reads its file."""
    algos = importlib.import_module("universal.algos")
    peers = {"eg": algos.EG, "ons": algos.ONS, "olmar": algos.OLMAR, "up": algos.UP}
    for table in (table for table in tables if "relatives" in table.name):
        relatives = pd.read_csv(table)
        prices = pd.concat([relatives.iloc[:1] * 0 + 1, relatives], ignore_index=True).cumprod()
        rows = []
        for strategy, peer in peers.items():
            start = np.array([time.perf_counter(), time.process_time()])
            theirs = peer().run(prices, log_progress=False).total_wealth
            slow = np.array([time.perf_counter(), time.process_time()]) - start
            runs = [run(binary, table, "--strategy", strategy, "--floor", 0) for _ in range(9)]
            fast = np.median([[ours.wall, ours.cpu] for ours in runs], axis=0)
            wealths = [f"{runs[0].summary['wealth']:.5g}", f"{theirs:.5g}"]
            times = [f"{wall:.3g} ({cpu:.3g})" for wall, cpu in (fast, slow, slow / fast)]
            rows.append([strategy, *wealths, *times])
        header = ["Strategy", "Wealth", "Peer's", "Seconds (CPU)", "Peer's", "Speed-up"]
        show(table.name, header, rows)


def scale(binary: Path, _: list[Path]) -> None:
    steps = np.random.default_rng(0).normal(0.0, 0.01, (40_001, 500))
    prices = 100 * np.exp(steps.cumsum(axis=0))
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "prices.csv")
        header = ",".join(f"a{asset}" for asset in range(prices.shape[1]))
        np.savetxt(table, prices, fmt="%.6g", delimiter=",", header=header, comments="")
        rows = []
        for strategy in ["crp", "ogd", "eg", "olmar", "pamr", "mix"]:
            ours = run(binary, table, "--strategy", strategy, "--fee", 0.001)
            rows.append([strategy, f"{ours.wall:.2f}", f"{ours.cpu:.2f}"])
    title = "500 assets over 40,000 periods, guarded, at a fee of 0.1%"
    show(title, ["Strategy", "Seconds", "CPU seconds"], rows)


def ledger(binary: Path, tables: list[Path]) -> None:
    """Recomputes wealth and fees from the ledger's weights and the prices alone."""
    rows, fee = [], FEES[-1]
    for table in tables:
        values = pd.read_csv(table).select_dtypes("number")
        moves = values if "relatives" in table.name else (values / values.shift()).iloc[1:]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "ledger.csv")
            run(binary, table, "--strategy", "olmar", "--fee", fee, "--ledger", path)
            book = pd.read_csv(path, float_precision="round_trip")
        weights = book[values.columns].to_numpy()
        held, wealths, fees = weights[0], [], []
        for target, move in zip(weights, moves.to_numpy(), strict=True):
            paid = 0.0
            for _ in range(10):
                paid = fee * np.abs((held.sum() - paid) * target - held).sum()
            held = (held.sum() - paid) * target * move
            wealths.append(held.sum())
            fees.append(paid)
        errors = [(book.wealth - wealths) / book.wealth, (book.fees - fees) / book.wealth]
        rows.append([table.name, *(f"{error.abs().max():.1e}" for error in errors)])
    title = f"The ledger's largest error, as a share of wealth (olmar, fee {fee:.1%})"
    show(title, ["Table", "Wealth", "Fees"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (results, speed, scale, ledger)}
    parser = argparse.ArgumentParser(description="Portfolio results and speed.")
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", help=f"some of {', '.join(parts)}; all by default")
    parser.add_argument("--binary", type=Path, default=Path("target/release/noworse"))
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    folder = args.data / "portfolio" if (args.data / "portfolio").is_dir() else args.data
    tables = sorted(folder.glob("*.csv*"))
    for name in args.parts or parts:
        parts[name](args.binary, tables)


if __name__ == "__main__":
    main()
