"""Run the examples of gallery.md, which save their pictures into docs/images."""

import os
import re
from pathlib import Path

import matplotlib

if __name__ == "__main__":
    docs = Path(__file__).resolve().parent
    matplotlib.use("agg")
    matplotlib.rcParams["savefig.dpi"] = 100
    os.chdir(docs / "images")
    blocks = re.findall(r"^```python\n(.*?)^```$", (docs / "gallery.md").read_text(encoding="utf-8"), re.M | re.S)
    exec("\n".join(blocks), {})
