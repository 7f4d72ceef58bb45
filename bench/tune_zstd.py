"""Tunes the zstd command with noworse, Optuna's TPE and Nevergrad, on the same number of rounds.

    python bench/tune_zstd.py FILE [--noworse PATH] [--rounds 300] [--seeds 3]

The job compresses the first 200 kB of FILE (which may be gzipped) and ships it over a slow link.
Its loss is the compressor's CPU time plus the time on the link, in milliseconds. Every tuner knows
the default settings and runs the job as the same command.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from itertools import accumulate
from pathlib import Path

SAMPLE_BYTES = 200_000
BYTES_PER_MS = 125  # 1 Mbit/s
ALPHA = 0.05

# name: (default, min, max). The defaults are those of zstd's level 3 for a file of this size.
SPACE = {
    "strategy": (2, 1, 9),
    "windowLog": (18, 10, 20),
    "hashLog": (16, 8, 20),
    "chainLog": (16, 8, 20),
    "searchLog": (1, 1, 7),
    "minMatch": (4, 3, 7),
}
DEFAULTS = {name: default for name, (default, _, _) in SPACE.items()}

Settings = Mapping[str, int]
Loss = Callable[[Settings], float]
Run = tuple[list[float], Settings]


def job(sample: str, settings: str) -> float:
    command = ["zstd", "-qc", "--single-thread", f"--zstd={settings}", sample]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        size = len(child.stdout.read())
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise RuntimeError(f"zstd failed with {settings}")
    return 1e3 * (usage.ru_utime + usage.ru_stime) + size / BYTES_PER_MS


def spell(settings: Mapping[str, object]) -> str:
    return ",".join(f"{name}={value}" for name, value in settings.items())


def run_noworse(binary: str, sample: Path, bound: float, rounds: int, seed: int) -> Run:
    space, log = sample.with_name("space.toml"), sample.with_name(f"{seed}.jsonl")
    space.write_text(
        "".join(
            f"{name} = {{default = {default}, min = {low}, max = {high}, integer = true}}\n"
            for name, (default, low, high) in SPACE.items()
        )
    )
    flags = [f"--rounds={rounds}", f"--max-loss={bound}", f"--seed={seed}", f"--log={log}"]
    slots = spell({name: f"{{{name}}}" for name in SPACE})
    program = [sys.executable, "-S", __file__, str(sample), "--job", slots]
    command = [binary, "tune", str(space), "--json", *flags, "--", *program]
    summary = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
    print({key: summary[key] for key in ("first_trial", "verdict", "out_of_bounds", "violations")})
    losses = [json.loads(line)["loss"] for line in log.read_text().splitlines()]
    return losses, summary["recommended"]


def run_optuna(loss: Loss, rounds: int, seed: int) -> Run:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.enqueue_trial(DEFAULTS)
    losses = []
    for _ in range(rounds):
        trial = study.ask()
        losses.append(loss({n: trial.suggest_int(n, lo, hi) for n, (_, lo, hi) in SPACE.items()}))
        study.tell(trial, losses[-1])
    return losses, study.best_params


def run_nevergrad(loss: Loss, rounds: int, seed: int, method: str) -> Run:
    import nevergrad as ng

    space = ng.p.Dict(
        **{
            name: ng.p.Scalar(init=default, lower=low, upper=high).set_integer_casting()
            for name, (default, low, high) in SPACE.items()
        }
    )
    space.random_state.seed(seed)
    optimizer = ng.optimizers.registry[method](space, budget=rounds)
    losses = []
    for _ in range(rounds):
        candidate = optimizer.ask()
        losses.append(loss(candidate.value))
        optimizer.tell(candidate, losses[-1])
    return losses, optimizer.recommend().value


def compare(sample: Path, binary: str, rounds: int, seeds: int) -> None:
    def loss(settings: Settings) -> float:
        return job(str(sample), spell(settings))

    def mean_loss(settings: Settings) -> float:
        return statistics.mean(loss(settings) for _ in range(15))

    default = mean_loss(DEFAULTS)
    # The bound comes from the slowest corner and the one that compresses least, with room to spare.
    corners = [{name: ends[end] for name, ends in SPACE.items()} for end in (1, 2)]
    bound = 1.25 * max(map(loss, [corners[0], corners[1] | {"minMatch": 3}]))
    print(f"The default costs {default:.1f} ms; max_loss is {bound:.0f}.")
    tuners: dict[str, Callable[[int], Run]] = {
        "noworse": lambda seed: run_noworse(binary, sample, bound, rounds, seed),
        "Optuna TPE": lambda seed: run_optuna(loss, rounds, seed),
        "Nevergrad NgIohTuned": lambda seed: run_nevergrad(loss, rounds, seed, "NgIohTuned"),
        "Nevergrad TBPSA": lambda seed: run_nevergrad(loss, rounds, seed, "TBPSA"),
    }
    print("Losses over the default's: of the result, in total, and at the worst point on the way")
    for name, tune in tuners.items():
        runs = [tune(seed) for seed in range(seeds)]
        paths = [[s / (t * default) for t, s in enumerate(accumulate(r[0]), 1)] for r in runs]
        result = statistics.mean(mean_loss(settings) for _, settings in runs) / default
        total, worst = statistics.mean(path[-1] for path in paths), max(map(max, paths))
        over = sum(max(path) > 1 + ALPHA for path in paths)
        print(f"{name:22} {result:.3f} {total:.3f} {worst:.3f}  {over} of {seeds} runs past 1.05")
        print("   ", *(list(settings.values()) for _, settings in runs), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--noworse", default="noworse")
    parser.add_argument("--rounds", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--job", help="run the job once with these settings, and print its loss")
    args = parser.parse_args()
    if args.job:
        print(job(str(args.file), args.job))
        return
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder, "sample")
        with gzip.open(args.file) if args.file.suffix == ".gz" else args.file.open("rb") as source:
            sample.write_bytes(source.read(SAMPLE_BYTES))
        compare(sample, args.noworse, args.rounds, args.seeds)


if __name__ == "__main__":
    main()
