"""What release 0.1.0 stored must open whole. The files in saved/ must never be written again."""

import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pytest

SAVED = Path(__file__).parent / "saved"
FIGURES = json.loads((SAVED / "v1-figures.json").read_text())


def check(summary, figures):
    shared = figures.keys() - {"served", "challengers"}
    assert {name: summary[name] for name in shared} == {name: figures[name] for name in shared}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickles_keep_their_ledgers_and_pending_predictions():
    old, figures = pickle.loads((SAVED / "v1.pickle").read_bytes()), FIGURES["pickle"]
    check(old["result"].summary, figures["result"])
    assert old["tuner"].summary["rounds"] == 20
    for name, ledger, learn in [
        ("model", old["model"], lambda: old["model"].learn("open", 0.0)),
        ("guard", old["guard"], lambda: old["guard"].learn("open", 0.0)),
        ("river", old["river"].model, lambda: old["river"].learn_one({"b": 10.0, "x": 1.0}, 0.0)),
        ("sklearn", old["sklearn"].model_, lambda: old["sklearn"].partial_fit([[10, 1]], [0.0])),
    ]:
        check(ledger.summary, figures[name])
        learn()
        assert ledger.summary["loss"] == figures[name]["loss"] + figures[name]["served"]
    assert old["river"].clone().predict_one({"b": 10.0, "x": 1.0}) == 10.0


def test_a_store_that_was_killed_has_its_log(service, tmp_path):
    shutil.unpack_archive(SAVED / "v1-store.zip", tmp_path / "store")
    call, figures = service(), FIGURES["store"]
    check(call("GET", "/v1/models/sales"), figures)
    call("POST", "/v1/models/sales/learn", {"key": "elm", "id": "3-0", "y": 0})
    loss = call("GET", "/v1/models/sales")["loss"]
    assert loss == pytest.approx(figures["loss"] + figures["served"])
    assert call("POST", "/v1/tuners/cache/ask", {})["id"] == 1


def test_a_spark_checkpoint_goes_on(spark, tmp_path):
    import noworse.spark

    shutil.unpack_archive(SAVED / "v1-checkpoint.zip", tmp_path / "state")
    figures = FIGURES["checkpoint"]
    check(noworse.spark.load_model(spark, tmp_path / "state").summary, figures)
    # Spark's own record of the files that it has read names the folder that they were in.
    for path in list((tmp_path / "state" / "sources").glob("*/[0-9]")):
        path.write_text(path.read_text().replace("file:///tmp/stream", tmp_path.as_uri()))
        path.with_name(f".{path.name}.crc").unlink()
    sources = []
    # The label of the id "early" waits in the checkpoint.
    for name, schema, row in [
        ("requests", "x double, b double", {"id": "early", "x": 0.0, "b": 10.0}),
        ("labels", "y double", {"id": "2-0", "y": 0.0}),
    ]:
        (tmp_path / name).mkdir()
        pd.DataFrame([{"shop": "elm", **row}]).to_parquet(tmp_path / name / "new.parquet")
        reader = spark.readStream.schema(f"shop string, id string, {schema}")
        sources.append(reader.parquet(str(tmp_path / name)))
    roles = {"key": "shop", "id": "id", "target": "y", "baseline": "b"}
    events = noworse.spark.stream(*sources, loss="absolute", alpha=0.5, **roles).writeStream
    events = events.option("checkpointLocation", str(tmp_path / "state")).trigger(availableNow=True)
    seen = []
    events.foreachBatch(lambda batch, _: seen.extend(batch.collect())).start().awaitTermination()
    labels = {row.id: row for row in seen if row.event == "label"}
    assert labels["2-0"].prediction == figures["served"] and labels["early"].y == 13.0
    summary = noworse.spark.load_model(spark, tmp_path / "state").summary
    assert (summary["labelled"], summary["refused_labels"]) == (figures["labelled"] + 2, 0)
