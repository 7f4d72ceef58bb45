"""Replays real streams with default settings, with Vowpal Wabbit beside classes and text.

    python bench/accuracy.py DATA_FOLDER [--noworse PATH]

The folder has `streams/` with its `reference.json`, and `raw/`. docs/figures.md names the sources.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import vowpalwabbit
from timing import print_header, print_row, run

VW_RATES = (0.1, 0.5, 2.0)


def replay(noworse: str, path: Path, options: str) -> dict[str, Any]:
    summary = run([noworse, "replay", path, "--json", *options.split()]).summary()
    assert summary["violations"] == 0, path
    return summary


def streams(noworse: str, data: Path) -> None:
    print_header("Stream", "Loss", "Delay", "noworse", "Unguarded", "VW", "Best peer")
    rows = []
    for name, known in json.loads((data / "streams/reference.json").read_text()).items():
        path = data / f"streams/{name}.csv.gz"
        time = "--time time" if "time" in pd.read_csv(path, nrows=1) else ""
        options = f"--target y --baseline baseline {time} --delay {known['delay']}"
        summary = replay(noworse, path, options)
        unguarded = summary["unguarded_loss"] / summary["baseline_loss"]
        rows.append([summary["ratio"], unguarded, known["vw_default"], known["best_peer"]])
        print_row([name, summary["loss_name"], known["delay"], *(f"{x:.4f}" for x in rows[-1])])
    means = (geometric_mean(column) for column in zip(*rows, strict=True))
    print_row(["Geometric mean", "", "", *(f"{mean:.4f}" for mean in means)])


def vw_losses(options: str, lines: list[str], labels: list[int], delay: int = 0) -> list[float]:
    """VW's mean progressive log loss at each rate. Labels count from 1, or are -1 and 1."""
    means = []
    for rate in VW_RATES:
        model = vowpalwabbit.Workspace(f"{options} --loss_function logistic -l {rate} --quiet")
        chances = []
        for row, (line, label) in enumerate(zip(lines, labels, strict=True)):
            answer = model.predict(line)
            binary = isinstance(answer, float)
            chances.append((answer if label > 0 else 1 - answer) if binary else answer[label - 1])
            if row >= delay:
                model.learn(f"{labels[row - delay]} {lines[row - delay]}")
        means.append(float(-np.log(np.clip(chances, 1e-15, 1)).mean()))
    return means


def vw_lines(frame: pd.DataFrame) -> list[str]:
    def feature(name: str, value: object) -> str:
        return f"{name}={value.replace(' ', '_')}" if isinstance(value, str) else f"{name}:{value}"

    records = frame.to_dict("records")
    return [
        "| " + " ".join(feature(str(k), v) for k, v in r.items() if pd.notna(v)) for r in records
    ]


def classes_and_text(noworse: str, raw: Path) -> None:
    print_header("Mean log loss", "noworse", "Baseline", "VW, default", "VW, best of 3 rates")

    def show(name: str, summary: dict[str, Any], theirs: list[float]) -> None:
        ours = [summary[part] / summary["labelled"] for part in ("loss", "baseline_loss")]
        print_row([name, *(f"{loss:.4f}" for loss in [*ours, theirs[1], min(theirs)])])

    path = raw / "football_england_odds.csv.gz"
    frame = pd.read_csv(path)
    leaks = "FTHG,FTAG,home_win"
    options = f"--target FTR --baseline H=p_home,D=p_draw,A=p_away --ignore {leaks} --time Date"
    lines = vw_lines(frame.drop(columns=[*leaks.split(","), "FTR", "Date"]))
    labels = ["HDA".index(result) + 1 for result in frame["FTR"]]
    theirs = vw_losses("--oaa 3 --probabilities", lines, labels, delay=60)
    show("football odds, 3 classes", replay(noworse, path, f"{options} --delay 60"), theirs)

    path = raw / "letter.csv.gz"
    frame = pd.read_csv(path)
    labels = [ord(letter) - ord("A") + 1 for letter in frame.pop("letter")]
    theirs = vw_losses("--oaa 26 --probabilities", vw_lines(frame), labels)
    show("letter, 26 classes", replay(noworse, path, "--target letter"), theirs)

    path = raw / "imdb_10k.csv.gz"
    frame = pd.read_csv(path)
    lines = ["| " + " ".join(re.findall(r"[^\W_]+", text.lower())) for text in frame["text"]]
    theirs = vw_losses("--link logistic", lines, list(2 * frame["label"] - 1))
    show("imdb_10k, text", replay(noworse, path, "--target label --text text"), theirs)


def biased(noworse: str, data: Path) -> None:
    """The squared-loss streams again, with a baseline that is off by three typical errors."""
    print_header("Biased baseline", "noworse", "Unguarded")
    for name, known in json.loads((data / "streams/reference.json").read_text()).items():
        if known["loss"] == "squared":
            frame = pd.read_csv(data / f"streams/{name}.csv.gz")
            frame["baseline"] += 3 * (frame["y"] - frame["baseline"]).abs().median()
            time = "--time time" if "time" in frame else ""
            with tempfile.NamedTemporaryFile(suffix=".csv") as file:
                frame.to_csv(file.name, index=False)
                options = f"--target y --baseline baseline {time} --delay {known['delay']}"
                summary = replay(noworse, Path(file.name), options)
            unguarded = summary["unguarded_loss"] / summary["baseline_loss"]
            print_row([name, f"{summary['ratio']:.4f}", f"{unguarded:.4f}"])


def pollsters(noworse: str, raw: Path) -> None:
    print_header("Baseline pollster", "Its loss", "With the other four as challengers")
    names = ["gallup", "ipsos", "morning_consult", "rasmussen", "you_gov"]
    for name in names:
        others = " ".join(f"--challenger {other}" for other in names if other != name)
        options = f"--target five_thirty_eight --baseline {name} {others} --learner none"
        summary = replay(noworse, raw / "trump_approval.csv.gz", options)
        print_row([name, f"{summary['baseline_loss']:.0f}", f"{summary['loss']:.0f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--noworse", default="noworse", help="the command")
    given = parser.parse_args()
    streams(given.noworse, given.data)
    biased(given.noworse, given.data)
    pollsters(given.noworse, given.data / "raw")
    classes_and_text(given.noworse, given.data / "raw")
