"""Times the papers' four experiments, and compares our default with the papers' algorithms.

    python bench/papers.py DATA [--noworse PATH] [--constants authors]

DATA is the folder with SpamBase and IMDB (see docs/papers.md). The speed of single rounds comes
from a Rust example, which this builds, beside the same rounds of CP written in NumPy.
"""

import argparse
import json
import resource
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
EXPERIMENTS = ["synthetic", "spambase", "imdb", "bandits"]

Result = dict[str, Any]


def run(command: list[str]) -> tuple[Any, float, float]:
    """The command's JSON, and its wall and CPU seconds."""

    def cpu() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall_start, cpu_start = time.perf_counter(), cpu()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, cwd=ROOT).stdout
    return json.loads(output), time.perf_counter() - wall_start, cpu() - cpu_start


def numpy_cp_rate(rounds: int = 10_000, d: int = 40) -> float:
    """Rounds a CPU second of CP around OGD on the synthetic problem, with no checks."""
    rng = np.random.default_rng(0)
    rows, labels = rng.random((rounds, d)), rng.normal(0, 0.15, rounds)
    z, default = rng.uniform(-1, 1, d), np.arange(d) * 0.5 / np.linalg.norm(np.arange(d))
    g, diameter, budget = 2 * (d + 1) * d**0.5, 2 * d**0.5, 0.0
    start = time.process_time()
    for t, (x, y) in enumerate(zip(rows, labels, strict=True), 1):
        offset = z - default
        share = min(1.0, budget / g / (offset @ offset) ** 0.5)
        budget += 1.01 * (x @ default - y) ** 2 - (x @ (default + share * offset) - y) ** 2
        z = (z - diameter / (g * (2 * t) ** 0.5) * share * 2 * (x @ z - y) * x).clip(-1, 1)
    return rounds / (time.process_time() - start)


def compare(name: str, results: list[Result]) -> None:
    ours = [result for result in results if result["algorithm"] == "noworse"]
    if name == "synthetic":
        cps = [result for result in results if result["algorithm"] == "cp"]
        for own, cp in zip(ours, cps, strict=True):
            print(
                f"  distance {own['distance']}: regret {own['regret']:.1f}, CP's "
                f"{cp['regret']:.0f}, ratio {own['regret'] / cp['regret']:.3f}"
            )
    elif ours:
        for result in sorted(results, key=lambda result: result["loss"]):
            print(
                f"  {result['algorithm']:8} total loss {result['loss']:9,.0f} "
                f"± {result['regret_se']:,.0f}, {result['runs_broken']} runs broken"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--noworse", type=Path, default=ROOT / "target/release/noworse")
    parser.add_argument("--constants", default="authors")
    args = parser.parse_args()

    total_wall = total_cpu = 0.0
    for name in EXPERIMENTS:
        flags = ["--data", str(args.data.resolve()), "--constants", args.constants, "--json"]
        summary, wall, cpu = run([str(args.noworse.resolve()), "experiment", name, *flags])
        total_wall, total_cpu = total_wall + wall, total_cpu + cpu
        print(f"{name}: {wall:.1f} s wall, {cpu:.1f} s CPU")
        compare(name, summary["results"])
    print(f"all four: {total_wall:.1f} s wall, {total_cpu:.1f} s CPU\n")

    rates, _, _ = run(["cargo", "run", "--release", "--quiet", "--example", "speed"])
    rates["cp_in_numpy"] = max(numpy_cp_rate() for _ in range(5))
    print("million rounds a second at d = 40, one thread:")
    for name, rate in rates.items():
        print(f"  {name:22}{rate / 1e6:6.2f}")


if __name__ == "__main__":
    main()
