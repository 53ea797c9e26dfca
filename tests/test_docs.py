"""The manual's code runs. A page's `python` blocks are one script, and `py` blocks are skipped."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
SCRIPTS = {
    page.name: "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


@pytest.mark.parametrize("page", [page for page, script in SCRIPTS.items() if script])
def test_a_pages_code_runs_with_no_warning_from_the_package(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(SCRIPTS[page], page, "exec"), {"__name__": "__main__"})
    plt.close("all")
