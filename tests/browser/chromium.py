"""Starts the system's headless Chromium. CHROMIUM and CHROMEDRIVER name other programs."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    # It opens only our own pages, and its sandbox starts neither as root nor in most containers.
    "--no-sandbox",
]


def find(name):
    path = shutil.which(os.environ.get(name.upper(), name))
    if not path:
        raise FileNotFoundError(f"{name} is not on PATH; install chromium and chromium-driver")
    return path


def start():
    options = webdriver.ChromeOptions()
    options.binary_location = find("chromium")
    for flag in FLAGS:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_experimental_option("perfLoggingPrefs", {"enablePage": False})
    return webdriver.Chrome(service=Service(find("chromedriver")), options=options)


def set_screen(driver, width, height, dark=False, scale=1):
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})
    driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
        "features": [{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})
