"""The service's dashboard, in a real browser."""

import http.server
import json
import os
import shutil
import subprocess
import threading
import urllib.request

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

PATIENCE = 60
MARKUP = "<img src=x onerror=alert(1)>"


class Service:
    def __init__(self, url):
        self.url = url

    def call(self, method, path, body=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=PATIENCE) as reply:
            return json.load(reply)

    def teach(self, ids):
        self.call("PUT", "/v1/models/load", {"loss": "squared", "label_range": "0:40"})
        for start in ids[::25]:
            some = range(start, start + 25)
            rows = [
                {"id": i, "baseline": 10, "segment": MARKUP, "features": {"heat": i % 7}}
                for i in some
            ]
            self.call("POST", "/v1/models/load/predict", rows)
            self.call("POST", "/v1/models/load/learn", [{"id": i, "y": 12 + i % 7} for i in some])


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.delenv("NOWORSE_TOKEN", raising=False)
    command = ["noworse", "serve", "--dir", tmp_path / "store", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield Service(json.loads(process.stdout.readline())["url"])
        finally:
            process.kill()


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.add_argument("--headless=new")
    options.add_argument("--no-proxy-server")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    path = shutil.which("chromedriver")
    assert path, "chromedriver must be on PATH"
    with webdriver.Chrome(options, webdriver.ChromeService(path)) as driver:
        yield driver


def until(browser, condition):
    """Waits for `condition`, through the page's own reloads."""
    return WebDriverWait(browser, PATIENCE, ignored_exceptions=[WebDriverException]).until(
        condition
    )


def shows(browser, *texts):
    until(browser, lambda b: all(t in b.find_element(By.TAG_NAME, "main").text for t in texts))


def follow(browser, text):
    until(browser, lambda b: b.find_element(By.LINK_TEXT, text).click() or True)


def test_the_overview_follows_the_service_by_itself(service, browser):
    browser.get(service.url)
    shows(browser, "Nothing is served yet")
    service.teach(range(325))
    service.call("PUT", "/v1/models/load/shadow", {"shadow": True})
    shows(browser, "Every promise holds", "load", "325", "baseline (shadow)")


def test_a_models_link_leads_to_its_report_where_users_text_stays_text(service, browser):
    service.teach(range(325))
    browser.get_log("browser")
    browser.get(service.url)
    follow(browser, "load")
    shows(browser, "Model load", "How much was gained", "heat", MARKUP)
    until(browser, lambda b: len(b.find_elements(By.CSS_SELECTOR, "svg path")) >= 4)
    assert browser.find_elements(By.TAG_NAME, "img") == []
    assert browser.get_log("browser") == []
    follow(browser, "All models and tuners")
    shows(browser, "Live service")


def test_a_tuner_has_a_report(service, browser):
    space = {"workers": {"default": 4, "min": 1, "max": 16, "integer": True}}
    service.call("PUT", "/v1/tuners/pool", {"space": space, "max_loss": 2})
    trial = service.call("POST", "/v1/tuners/pool/ask", {})
    service.call("POST", "/v1/tuners/pool/tell", {"id": trial["id"], "loss": 1})
    browser.get(service.url)
    follow(browser, "pool")
    shows(browser, "Tuner pool", "workers")


def test_a_page_from_another_origin_can_neither_read_nor_change_a_model(service, browser):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    service.teach(range(25))
    script = """
        const [url, done] = arguments, body = '{"id": "new", "baseline": 10}';
        Promise.allSettled([
            fetch(url + "/predict", {method: "POST", body, mode: "no-cors"}),
            fetch(url + "/predict", {method: "POST", body: new Blob([body]), mode: "no-cors"}),
            fetch(url + "/predict", {
                method: "POST", body, headers: {"Content-Type": "application/json"}}),
            fetch(url, {method: "DELETE"}),
            fetch(url),
        ]).then(results => done(results.map(result => result.value?.type ?? "blocked")));
    """
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        browser.get(f"http://127.0.0.1:{other.server_port}/")
        seen = browser.execute_async_script(script, service.url + "/v1/models/load")
        other.shutdown()
    assert seen == ["opaque", "opaque", "blocked", "blocked", "blocked"]
    assert service.call("GET", "/v1/models/load")["rows"] == 25
