"""Prints, as JSON, the seconds until a page is drawn and answers, and its slowest action's."""

import json
import sys
from pathlib import Path

import chromium

# The second frame's callback runs once the first has been painted.
TIMED = """const done = arguments[0], start = %s;
%s;
requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now() - start)));"""
SEARCH = """const box = document.querySelector('input');
box.value = '1';
box.dispatchEvent(new Event('input'))"""


def measure(driver, url):
    """A blank page goes first, so that the browser has finished starting."""
    driver.get("about:blank")
    driver.execute_async_script(TIMED % ("0", ""))
    driver.get(f"{url}#tab=flame")
    usable = driver.execute_async_script(TIMED % ("0", ""))
    if driver.execute_script("return document.querySelectorAll('.frame').length") < 2:
        sys.exit("the page drew no flame graph")
    tabs = [f"document.querySelector('[data-tab={tab}]').click()"
            for tab in ("tree", "flat", "flame")]
    actions = [*tabs, "document.querySelectorAll('.frame')[1].click()", SEARCH, *tabs]
    times = [driver.execute_async_script(TIMED % ("performance.now()", each)) for each in actions]
    return {"usable": usable / 1000, "slowest_action": max(times) / 1000}


if __name__ == "__main__":
    browser = chromium.start()
    try:
        chromium.set_screen(browser, 1600, 900)
        print(json.dumps(measure(browser, Path(sys.argv[1]).resolve().as_uri())))
    finally:
        browser.quit()
