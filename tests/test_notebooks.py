import re
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = Path(__file__).parent.parent / "notebooks"
NOTEBOOKS = ["0-by-hand", "1-search-and-evaluate", "2-smoothing", "3-language-models"]


def kinds_shown(notebook):
    """For each cell: printed text, HTML, pictures and so on. Notices depend on the machine."""
    return [
        {
            kind
            for output in cell.get("outputs", ())
            for kind in output.get("data") or [output.get("name")]
        }
        - {"stderr"}
        for cell in notebook.cells
    ]


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_runs_and_shows_what_it_was_saved_with(name):
    notebook = nbformat.read(FOLDER / f"{name}.ipynb", as_version=4)
    saved = kinds_shown(notebook)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=FOLDER)
    assert kinds_shown(notebook) == saved
    assert any("text/html" in kinds for kinds in saved)


def test_every_notebook_is_run_and_names_no_path_of_a_machine():
    paths = sorted(FOLDER.glob("*.ipynb"))
    assert [path.stem for path in paths] == NOTEBOOKS
    for path in paths:
        text = re.sub(r'"image/png": "[^"]*"', "", path.read_text(encoding="utf-8"))
        assert not re.search(r"/(home|Users|root|tmp|work)/|site-packages", text)
