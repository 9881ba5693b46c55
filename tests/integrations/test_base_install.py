import subprocess
import sys

LIBRARIES = ["dask", "distributed", "ir_datasets", "pandas", "pyarrow", "pyterrier", "whoosh"]
LIBRARIES += ["huggingface_hub", "sentence_transformers", "torch", "transformers"]

SESSION = """
import sys
import ir_lm
from ir_lm.cli.main import main

libraries, files = sys.argv[2:], sys.argv[1]
for name in ir_lm.__all__:
    getattr(ir_lm, name)
for command in [
    "--help",
    f"index {files}/corpus.jsonl --index one",
    "export ciff one --output x.ciff",
    "import ciff x.ciff --index two",
    f"run one {files}/queries.tsv --output run --preset best",
    f"evaluate {files}/qrels.txt run",
    f"experiment --index two --topics {files}/queries.tsv --qrels {files}/qrels.txt",
]:
    assert main(command.split()) == 0, command
ir_lm.Index.open("two").count_matrix()
assert not [name for name in libraries if name in sys.modules], sorted(sys.modules)

sys.modules.update(dict.fromkeys(libraries))
for command in [
    "import whoosh . --index x",
    "index irds:name --index x",
    f"index {files}/corpus.jsonl --index x --scheduler local",
    f"index {files}/corpus.jsonl --index x --encoder name",
]:
    assert main(command.split()) == 1, command
import ir_lm.integrations.pyterrier
"""


def test_no_library_is_imported_and_a_missing_one_names_its_extra(files, tmp_path):
    command = [sys.executable, "-c", SESSION, files, *LIBRARIES]
    errors = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    for extra in ("whoosh", "irds", "dask", "neural", "pyterrier"):
        assert f'pip install ".[{extra}]"' in errors, errors
