import datetime as dt
import itertools
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

import noworse


def written(path):
    return pl.read_csv(path, infer_schema_length=None)["prediction"].to_list()


def test_every_kind_of_table_gives_the_commands_bits(sales, command, tmp_path):
    sales.to_csv(tmp_path / "s.csv", index=False)
    flags = ["--target", "y", "--baseline", "plan", "--id", "id", "--key", "shop", "--delay", 3]
    printed = command("replay", "s.csv", *flags, "--predictions", "p.csv")
    arrow = pa.Table.from_pandas(sales)
    for data in (
        sales,
        sales.astype(object),
        sales.convert_dtypes(),
        sales.convert_dtypes(dtype_backend="pyarrow"),
        sales.astype({"colour": "category", "shop": "category", "stock": "uint8"}),
        sales.set_index("id"),
        pl.from_pandas(sales),
        pl.from_pandas(sales).lazy().with_columns(pl.col("colour").cast(pl.Categorical)),
        arrow,
        arrow.to_reader(max_chunksize=7),
        sales.to_dict("list"),
        sales.to_dict("records"),
        sales.to_records(index=False),
        tmp_path / "s.csv",
    ):
        result = noworse.replay(data, target="y", baseline="plan", id="id", key="shop", delay=3)
        assert result.predictions.tolist() == written(tmp_path / "p.csv"), type(data)
        assert result.summary.keys() == printed.keys()
    assert result.summary == printed


def test_matrices_give_the_commands_bits(command, tmp_path):
    random = np.random.default_rng(3)
    X = random.normal(size=(2000, 5)).astype(np.float32).astype(float)
    b, y = X[:, 0] / 2, X @ [1, 2, 0, 0, -1] + random.normal(size=2000)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, baseline=b)
    frame.to_csv(tmp_path / "d.csv", index=False)
    command("replay", "d.csv", "--target", "y", "--baseline", "baseline", "--predictions", "p.csv")
    for matrix in (X.astype(np.float32), np.asfortranarray(X), X.tolist(), X.astype(">f8"), X):
        result = noworse.replay(matrix, target=y, baseline=b)
        assert result.predictions.tolist() == written(tmp_path / "p.csv")
    assert "x1" in [each["feature"] for each in result.summary["corrections"]]
    assert result.model.preview(X[0], 1.0) == result.model.preview_many(X[:1], [1.0])[0]
    for width in (4, 6):
        with pytest.raises(noworse.InputError, match="5 features"):
            result.model.preview_many(np.ones((1, width)), [1.0])


@pytest.mark.parametrize("width", [20, 500])
def test_sparse_matrices_give_the_bits_of_libsvm(width, command, tmp_path):
    random = np.random.default_rng(4)
    X = scipy.sparse.csr_matrix(random.poisson(8 / width, (1500, width)).astype(float))
    y = (X @ random.normal(size=width) > 0).astype(int)
    dump_svmlight_file(X, y, str(tmp_path / "d.libsvm"))
    command("replay", "d.libsvm", "--predictions", "p.csv")
    for matrix in (X, X.tocsc(), scipy.sparse.coo_array(X.astype(np.int8))):
        result = noworse.replay(matrix, target=y)
        assert result.predictions.tolist() == written(tmp_path / "p.csv")
    assert result.summary["ratio"] < 1


def test_python_and_the_command_continue_each_others_models(sales, command, tmp_path):
    whole = noworse.replay(sales, "y", "plan", id="id", delay=5).predictions.tolist()
    noworse.replay(sales[:1000], "y", "plan", id="id", delay=5, model=tmp_path / "m")
    sales[1000:2000].to_csv(tmp_path / "next.csv", index=False)
    command("replay", "next.csv", "--model", "m", "--predictions", "p.csv")
    assert written(tmp_path / "p.csv") == whole[1000:2000]
    model = noworse.Model.load(tmp_path / "m")
    result = noworse.replay(sales[2000:], model=model)
    assert result.predictions.tolist() == whole[2000:] and result.model is model


def test_arrays_stand_in_for_columns(sales):
    sales["w"], sales["other"] = sales.stock / 10, sales.y + 0.5
    roles = {"target": "y", "baseline": "plan", "weight": "w", "segment": "shop", "id": "id"}
    expected = noworse.replay(sales, **roles, challengers="other").predictions.tolist()
    series = {role: sales[name] for role, name in roles.items()}
    arrays = {role: values.to_numpy() for role, values in series.items()}
    rest = sales.drop(columns=[*roles.values(), "other"])
    for data, given in ((sales, series), (rest, arrays), (pl.from_pandas(rest), arrays)):
        result = noworse.replay(data, **given, challengers=[sales.other])
        assert result.predictions.tolist() == expected
    with pytest.raises(noworse.InputError, match="has 2 values for 3000 rows"):
        noworse.replay(rest, target=[1.0, 2.0])


def test_times_of_every_type(sales):
    times = pd.date_range("2024-01-01", periods=len(sales), freq="h")
    delay = dt.timedelta(hours=24)
    runs = [
        noworse.replay(data, "y", "plan", time="t", delay=delay).predictions.tolist()
        for data in (
            sales.assign(t=times),
            sales.assign(t=times.astype(str)),
            sales.assign(t=times.tz_localize("UTC").tz_convert("Asia/Tokyo")),
            sales.set_index(times.rename("t")),
            pl.from_pandas(sales.assign(t=times)),
        )
    ]
    assert all(run == runs[0] for run in runs)
    with pytest.raises(ValueError, match="give `delay`"):
        noworse.replay(sales.assign(t=times), "y", "plan", time="t")


def test_classes_by_name_or_by_position():
    random = np.random.default_rng(5)
    X, shares = random.normal(size=(900, 2)), random.dirichlet([9, 9, 9], 900)
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    by_position = noworse.replay(X, target=y, baseline=shares)
    frame = pd.DataFrame(np.c_[X, shares], columns=["x0", "x1", "a", "b", "c"])
    frame["y"] = np.array(list("HDA"))[y]
    by_name = noworse.replay(frame, "y", {"H": "a", "D": "b", "A": "c"})
    assert by_name.predictions.tolist() == by_position.predictions.tolist()
    assert by_name.model.classes == list("HDA") and by_name.summary["ratio"] < 1
    assert by_name.model.preview_many(frame[:2], shares[:2]).shape == (2, 3)


def test_a_failed_replay_names_the_cell_and_leaves_the_model(sales):
    model = noworse.replay(sales[2900:], "y", "plan").model
    before, bad = model.to_bytes(), sales[:2900].astype({"stock": object})
    bad.loc[2500, "stock"] = "12kg"
    with pytest.raises(noworse.InputError, match="row 2500, column stock"):
        noworse.replay(bad, model=model)
    assert model.to_bytes() == before
    result = noworse.replay(bad, model=model, skip_bad_rows=True)
    assert np.flatnonzero(np.isnan(result.predictions)).tolist() == [2500]


def test_results_show_themselves(sales, tmp_path):
    result = noworse.replay(sales.rename(columns={"price": "<b>price"}), "y", "plan")
    assert result._repr_html_().startswith("<iframe") and "promise" in repr(result).lower()
    page = result.report(tmp_path / "r.html").read_text()
    assert "<svg" in page and "<b>price" not in page and result.summary["what_ifs"]
    assert pickle.loads(pickle.dumps(result))._repr_html_() == result._repr_html_()


def test_pandas_needs_no_arrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import noworse, pandas as pd
frame = pd.DataFrame({"y": [1.5, 2], "c": ["a", None], "n": pd.array([1, None])})
frame["k"] = pd.Categorical([1, 2])
print([column["kind"] for column in noworse.replay(frame, "y").summary["features"]])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "['categorical', 'numeric', 'categorical']"


def test_ctrl_c_stops_an_endless_replay():
    def batches():
        for count in itertools.count():
            if count == 5:
                os.kill(os.getpid(), signal.SIGINT)
            yield pa.record_batch({"y": np.ones(1000)})

    # The stream runs Python on another thread, so this also needs the GIL to be free.
    stream = pa.RecordBatchReader.from_batches(pa.schema({"y": pa.float64()}), batches())
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            noworse.replay(stream, "y", loss="squared")
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_keys_run_in_a_forked_child(sales):
    data = sales.to_dict("list")
    options = {"target": "y", "baseline": "plan", "key": "shop"}
    expected = noworse.replay(data, **options).predictions
    with multiprocessing.get_context("fork").Pool(1) as pool:
        result = pool.apply_async(noworse.replay, (data,), options).get(timeout=120)
    assert result.predictions.tolist() == expected.tolist()


def test_advice_names_keywords_that_work(tmp_path):
    y = np.random.default_rng(0).normal(size=3000)
    data = {"y": y, "b": np.zeros(3000), "leak": y}
    result = noworse.replay(data, "y", "b", report=tmp_path / "r.html")
    assert "`ignore`.\n" in str(result) and "<svg" in (tmp_path / "r.html").read_text()
    with pytest.raises(noworse.MissingFileError):
        noworse.replay(data, "y", "b", model=tmp_path / "m", report=tmp_path / "no" / "r.html")
    assert not (tmp_path / "m").exists()
    with pytest.raises(noworse.OptionError, match="labels must be the path of a file"):
        noworse.replay(data, "y", "b", labels=pd.DataFrame(data))
