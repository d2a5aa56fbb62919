import json
import os
import re
import shutil
import subprocess
from html import unescape

import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>"
CLAIMS = f"""
title = "{MARKUP}"
declare = {{ x = "real" }}
[[claim]]
label = "{MARKUP}"
note = "{MARKUP}"
states = "sqrt(x**2)/(1 + x**2) == x/(1 + x**2)"
[[claim]]
states = "x < {MARKUP}"
[[claim]]
states = "x < x + 1"
"""
MEASURE = """<script>
const box = element => element.getBoundingClientRect();
const [above, below] = document.querySelector("mfrac").children;
document.body.textContent = JSON.stringify({
  stacked: box(above).bottom <= box(below).top,
  formulas: [...document.querySelectorAll("math")].map(math => math.textContent),
  injected: document.querySelectorAll("img, script").length - 1,
  requests: performance.getEntriesByType("resource").length,
  heading: document.querySelector("h3").textContent,
  witness: document.querySelector(".witness code").textContent,
});
</script>"""


@pytest.fixture
def page(tmp_path, vsderive):
    (tmp_path / "claims.toml").write_text(CLAIMS)
    vsderive("check", tmp_path / "claims.toml", "--report", tmp_path / "report.html")
    return (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_page_stands_alone_and_keeps_text_as_text(page):
    assert not re.search(r"<(script|img|link|iframe)|url\(|@import", page)
    assert MARKUP in unescape(page)
    assert page.count("<math") == 2


@pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH")
def test_a_browser_typesets_the_page(page, tmp_path):
    # The page forbids scripts, so the copy that is measured goes without that policy.
    measured = tmp_path / "measured.html"
    measured.write_text(re.sub("<meta http-equiv.*", "", page).replace("</body>", MEASURE), encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium does not start as root without it
    shown = subprocess.run([BROWSER, *flags, "--dump-dom", measured.as_uri()], capture_output=True, timeout=120).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", shown.decode(), re.S)[1]))
    assert seen.pop("formulas")[1] == "x<x+1"
    assert seen == {"stacked": True, "injected": 0, "requests": 0, "heading": MARKUP, "witness": "x = -1"}
