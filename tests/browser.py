"""Opens a report from disk in Chromium, as its readers do."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from playwright.sync_api import sync_playwright

PHONE, DESKTOP = 360, 1280
BROWSERS = ("chromium", "chromium-browser", "google-chrome")  # as in the Makefile
LAYOUT_FAULTS = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const root = document.documentElement;
  const tiny = element => parseFloat(getComputedStyle(element).fontSize) < 11;
  return [
    ...(root.scrollWidth > root.clientWidth ? ["the page scrolls sideways"] : []),
    ...(all("body *").some(tiny) ? ["text under 11 pixels"] : []),
    ...all("img").filter(image => !image.naturalWidth).map(image => `no figure: ${image.alt}`),
    ...all("img").filter(image => image.width < 0.8 * image.naturalWidth)
      .map(image => `shrunk: ${image.alt}`),
  ];
}"""


@contextmanager
def chromium():
    """The one on PATH, else Playwright's own. With neither the test fails: `make test` gets one."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=next(filter(None, map(shutil.which, BROWSERS)), None),
            chromium_sandbox=os.geteuid() != 0,  # it cannot start as root
        )


def faults(browser, path, width):
    """What a reader of the page would find wrong, at a screen `width`."""
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page, found = context.new_page(), []
        page.on("requestfailed", lambda request: found.append(f"not loaded: {request.url}"))
        page.on("pageerror", lambda error: found.append(f"script: {error}"))
        page.goto(path.as_uri())
        found += page.evaluate(LAYOUT_FAULTS)
        links = page.evaluate("[...document.links].map(link => link.href)")
    return found + [f"broken link: {link}" for link in links if not _arrives(link)]


def _arrives(link):
    parts = urlsplit(link)
    if parts.scheme == "https":  # a paper, which the tests do not fetch
        return True
    target = Path(url2pathname(parts.path))
    return target.is_file() and (
        not parts.fragment or f'id="{unquote(parts.fragment)}"' in target.read_text()
    )


def as_cloned(study, profile, folder):
    """A copy of the report without what git ignores."""
    shutil.copytree(study / "notebooks", folder / "notebooks")
    if (study / "docs").exists():
        shutil.copytree(study / "docs", folder / "docs")
    report = Path("reports", profile)
    shutil.copytree(study / report, folder / report, ignore=shutil.ignore_patterns("notebooks"))
    return folder / report
