"""The forecast report in a real browser."""

import os
import shutil
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

HOSTILE = "<img src=x onerror=document.title=1>"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--no-first-run"]
    for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    with webdriver.Chrome(options, Service(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run(["noworse", "demo"], cwd=folder, check=True, capture_output=True)
    return folder / "noworse-demo.html"


def show(browser, page, width, scheme):
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    colours = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", colours)
    browser.get(page.as_uri())


@pytest.mark.parametrize("width", [375, 1280])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_first_screen_has_the_verdict_and_nothing_overflows(browser, demo, width, scheme):
    show(browser, demo, width, scheme)
    verdict = browser.find_element("xpath", "//*[starts-with(text(), 'The promise held')]")
    assert verdict.rect["y"] + verdict.rect["height"] < 800
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    red = browser.execute_script("return getComputedStyle(document.body).color").split(",")[0]
    assert (int(red.removeprefix("rgb(")) > 128) == (scheme == "dark")
    assert len(browser.find_elements("css selector", "svg path")) >= 5
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert demo.stat().st_size < 1_000_000


def test_names_and_values_stay_text(browser, tmp_path):
    rows = "".join(f"{row % 7},1,{HOSTILE},{row % 7}\n" for row in range(500))
    (tmp_path / "in.csv").write_text(f"y,b,shop,{HOSTILE}\n{rows}")
    options = ["--target", "y", "--baseline", "b", "--segment", "shop", "--report", "r.html"]
    subprocess.run(["noworse", "replay", "in.csv", *options], cwd=tmp_path, check=True)
    show(browser, tmp_path / "r.html", 1280, "light")
    assert browser.find_elements("css selector", "img, script") == []
    assert browser.find_element("tag name", "body").text.count(HOSTILE) >= 2
