import runpy
from pathlib import Path


def test_the_formula_reference_is_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "render_formulas.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8"), "run python docs/render_formulas.py"
