"""The manual's code runs. A page's `python` blocks are one script, and `py` blocks are skipped."""

import re
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from unwrap_stan import UnwrapWarning

COMPARE_WITH_POOR_MODELS = {"guide.md", "prediction-and-comparison.md"}
ROOT = Path(__file__).parents[1]
SCRIPTS = {
    page.name: "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}


@pytest.mark.parametrize("page", [page for page, script in SCRIPTS.items() if script])
def test_a_pages_code_runs_with_no_undue_warning(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page in COMPARE_WITH_POOR_MODELS:
        warnings.simplefilter("ignore", UnwrapWarning)
    exec(compile(SCRIPTS[page], page, "exec"), {"__name__": "__main__"})
    plt.close("all")
