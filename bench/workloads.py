"""Seeded workloads for the speed benchmarks, each as VW text, CSV and Parquet.

dense   40 floats, squared loss
clicks  13 numbers and 26 Zipf-distributed strings, logistic loss
text    about 130 of 10,000 binary features, logistic loss

Run it to write one: python bench/workloads.py clicks.vw --rows 1000000
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray

BLOCK = 100_000
ROWS = {"dense": 1_000_000, "clicks": 1_000_000, "text": 200_000}
LOSSES = {"dense": "squared", "clicks": "logistic", "text": "logistic"}


@dataclass
class Block:
    """Some rows: their labels, their numeric columns and their columns of strings."""

    y: NDArray[Any]
    numbers: dict[str, NDArray[np.float64]]
    strings: dict[str, pa.Array]


def zipf(random: np.random.Generator, size: int, count: int) -> NDArray[np.int64]:
    """Draws `count` ranks below `size`, each about as likely as 1 / rank."""
    return ((size + 1.0) ** random.random(count)).astype(np.int64) - 1


def coin(random: np.random.Generator, margin: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(random.random(len(margin)) < 1 / (1 + np.exp(-margin)), dtype=np.int64)


def dense(random: np.random.Generator, sizes: list[int], columns: int = 40) -> Iterator[Block]:
    weights = random.normal(size=columns)
    for size in sizes:
        x = random.normal(size=(columns, size)).round(5)
        y = weights @ x + np.sin(2 * x[0]) + 0.5 * x[1] * x[-1] + random.normal(size=size)
        yield Block(y.round(5), {f"x{i}": column for i, column in enumerate(x)}, {})


def clicks(random: np.random.Generator, sizes: list[int]) -> Iterator[Block]:
    counts = [int(count) for count in np.geomspace(10, 1_000_000, 26)]
    names = [pa.array([f"{n:08x}" for n in random.integers(2**32, size=c)]) for c in counts]
    effects = [0.3 * random.normal(size=count) for count in counts]
    weights = 0.2 * random.normal(size=13)
    for size in sizes:
        x = np.log1p(np.floor(random.lognormal(1.5, 1.5, (13, size)))).round(4)
        ranks = [zipf(random, count, size) for count in counts]
        margin = weights @ (x - 1.8) + sum(e[r] for e, r in zip(effects, ranks, strict=True)) - 1.5
        strings = {f"c{i}": names[i].take(rank) for i, rank in enumerate(ranks)}
        yield Block(coin(random, margin), {f"n{i}": v for i, v in enumerate(x)}, strings)


def text(random: np.random.Generator, sizes: list[int]) -> Iterator[Block]:
    words = pa.array([f"w{rank}" for rank in range(10_000)])
    effects = 0.25 * random.normal(size=len(words)) * np.minimum(1, np.arange(len(words)) / 50)
    for size in sizes:
        rows = np.repeat(np.arange(size), random.poisson(180, size) + 1)
        pairs = np.unique(rows * len(words) + zipf(random, len(words), len(rows)))
        rows, ranks = np.divmod(pairs, len(words))
        offsets = np.searchsorted(rows, np.arange(size + 1)).astype(np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(offsets, words.take(ranks)), " ")
        yield Block(coin(random, np.bincount(rows, effects[ranks])), {}, {"text": lines})


def blocks(name: str, rows: int, seed: int) -> Iterator[Block]:
    """A workload's rows. `dense7` is the dense one with 7 columns."""
    random = np.random.default_rng(seed)
    columns = int(name.removeprefix("dense") or 40) if name.startswith("dense") else 40
    step = min(BLOCK, 4_000_000 // columns)
    sizes = [min(step, rows - start) for start in range(0, rows, step)]
    if name.startswith("dense"):
        return dense(random, sizes, columns)
    return {"clicks": clicks, "text": text}[name](random, sizes)


def table(block: Block) -> pa.Table:
    """Labels are -1 and 1 where they are binary, since VW needs that."""
    y = 2 * block.y - 1 if block.y.dtype.kind == "i" else block.y
    return pa.table({"_label": y, **block.numbers, **block.strings})


def vw_lines(block: Block) -> bytes:
    parts: list[Any] = [table(block)["_label"].cast(pa.string())]
    for space, columns, glue in ((" |n", block.numbers, ":"), (" |c", block.strings, "=")):
        parts += [space] if columns else []
        for name, values in columns.items():
            prefix = " " if name == "text" else f" {name}{glue}"
            parts += [prefix, pa.array(values).cast(pa.string())]
    return "".join(pc.binary_join_element_wise(*parts, "\n", "").to_pylist()).encode()


def write(path: Path, name: str, rows: int, seed: int = 1) -> Path:
    """Writes a workload in the format that the path's ending names, unless the file exists."""
    if path.exists():
        return path
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("wb") as file:
        parquet = None
        for index, block in enumerate(blocks(name, rows, seed)):
            if path.suffix == ".vw":
                file.write(vw_lines(block))
            elif path.suffix == ".csv":
                rest = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
                file.write(b"" if index else (",".join(table(block).column_names) + "\n").encode())
                pyarrow.csv.write_csv(table(block), file, rest)
            else:
                parquet = parquet or pyarrow.parquet.ParquetWriter(file, table(block).schema)
                parquet.write_table(table(block))
        if parquet:
            parquet.close()
    return draft.rename(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="dense, clicks or text, with .vw, .csv or .parquet")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    workload = arguments.file.stem
    write(arguments.file, workload, arguments.rows or ROWS[workload], arguments.seed)
