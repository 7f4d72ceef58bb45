import json
import os
import subprocess
import sys
import urllib.request

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def command(tmp_path):
    """Runs the package's command in the test's folder, and gives its JSON."""

    def run(*args, statuses=(0,)):
        line = [sys.executable, "-m", "noworse", *map(str, args), "--json"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode in statuses, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def service(tmp_path):
    """Starts the service on the folder `store`, and gives a function that calls it."""
    started = []

    def start(port=0):
        line = [sys.executable, "-m", "noworse", "serve", "--dir", "store", "--json"]
        line += ["--port", str(port)]
        started.append(subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE))
        url = json.loads(started[-1].stdout.readline())["url"].rstrip("/")

        def call(method, path, body=None):
            kind = "octet-stream" if isinstance(body, bytes) else "json"
            data = json.dumps(body).encode() if isinstance(body, dict | list) else body
            headers = {"Content-Type": f"application/{kind}"}
            request = urllib.request.Request(url + path, data, headers, method=method)
            with urllib.request.urlopen(request) as reply:
                return json.load(reply)

        call.kill = lambda process=started[-1]: (process.kill(), process.wait())
        call.url, call.process = url, started[-1]
        return call

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def spark():
    """A local cluster with two executors."""
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "Europe/Berlin",
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    with session.getOrCreate() as spark:
        yield spark


@pytest.fixture
def sales():
    """A stream whose baseline misses a slope, a category and a level for each shop."""
    random, rows = np.random.default_rng(1), 3000
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "shop": random.choice(["north", "south", "west"], rows),
            "price": random.normal(size=rows),
            "stock": random.integers(0, 50, rows),
            "colour": random.choice(["red", "green", "blue"], rows),
            "sale": random.random(rows) < 0.3,
        }
    )
    frame["plan"] = 10 + frame.price
    missed = 2 * frame.price + 3 * (frame.colour == "red") + 2 * (frame.shop == "west")
    frame["y"] = frame.plan + missed + random.normal(size=rows)
    frame.loc[5::50, "price"] = np.nan
    return frame


@pytest.fixture
def keeps_promise():
    """Whether losses, in the order of their labels, stay within the promise after each."""

    def check(losses, baseline_losses, alpha=0.01):
        allowed = (1 + alpha) * np.cumsum(np.asarray(baseline_losses))
        return bool((np.cumsum(np.asarray(losses)) <= allowed * (1 + 1e-12)).all())

    return check
