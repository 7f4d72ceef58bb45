"""Runs whole processes and measures them, for the benchmarks of the command."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Command = Sequence[str | Path]

VW: Command = (sys.executable, "-m", "vowpalwabbit")

COLUMNS = ("Job", "Rows", "Seconds", "MB", "Peer", "Its seconds", "Speed-up", "Loss ÷ its")


@dataclass
class Run:
    """One process, from its start to its end."""

    seconds: float
    cpu_seconds: float
    megabytes: float
    stdout: str
    stderr: str

    def summary(self) -> dict[str, Any]:
        """The JSON that noworse printed."""
        return dict(json.loads(self.stdout))

    def mean_loss(self) -> float | None:
        """The progressive loss of noworse or of VW."""
        if self.stdout.startswith("{"):
            return float(self.summary()["loss"] / max(1, self.summary()["labelled"]))
        found = re.search(r"average loss = ([-+.e\d]+)", self.stderr)
        return float(found[1]) if found else None


def run(command: Command) -> Run:
    """Runs a command under GNU time, whose peak memory is free of this process's own."""
    with tempfile.NamedTemporaryFile("r") as usage:
        timed = ["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(timed, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        # VW's launcher ends with status 0 after an error.
        if done.returncode or "[error]" in done.stderr:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        user, system, kilobytes = map(float, usage.read().split())
    return Run(seconds, user + system, kilobytes / 1024, done.stdout, done.stderr)


def race(commands: Sequence[Command], repeats: int) -> list[Run]:
    """Runs the commands in turn, and gives each one's last run with its best time."""
    rounds = [[run(command) for command in commands] for _ in range(repeats)]
    for last, runs in zip(rounds[-1], zip(*rounds, strict=True), strict=True):
        last.seconds = min(each.seconds for each in runs)
    return rounds[-1]


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print_row("---" for _ in names)
