import json

from hypothesis import given
from hypothesis import strategies as st

from ir_lm import read_documents
from ir_lm.formats.documents.findings import Findings
from ir_lm.integrations.cluster import shares as dividing

FILES = st.lists(
    st.tuples(
        st.sampled_from(["jsonl", "csv"]), st.lists(st.integers(0, 200), min_size=1, max_size=30)
    ),
    min_size=1,
    max_size=5,
)


def shares_of(source, count):
    return dividing.divide(
        source, dividing.file_sizes(source), count, lambda tasks: [it() for it in tasks]
    )


def placed(batches):
    return [(it, batch.origin.describe(row)) for batch in batches for row, it in enumerate(batch)]


@given(FILES, st.integers(1, 40))
def test_shares_hold_every_document_once_in_order_with_its_line(tmp_path_factory, files, count):
    folder = tmp_path_factory.mktemp("shares")
    for number, (kind, lengths) in enumerate(files):
        rows = [{"id": f"{number}-{at}", "text": "é" * size} for at, size in enumerate(lengths)]
        if kind == "csv":
            lines = ["id,text", *(f'{row["id"]},"{row["text"]}\nmore"' for row in rows)]
        else:
            lines = [
                json.dumps(row, ensure_ascii=False) + "\n" * (len(row["text"]) % 2) for row in rows
            ]
        (folder / f"{number}.{kind}").write_text("\n".join(lines), "utf-8")
    source = read_documents(folder)
    shares = shares_of(source, count)
    assert len(shares) <= count
    assert placed(it for share in shares for it in share.read(Findings())) == placed(
        source.batches()
    )


def test_like_files_stay_whole_and_json_lines_is_cut_by_bytes(tmp_path):
    for number in range(6):
        lines = [json.dumps({"id": f"{number}-{at}", "text": "word"}) for at in range(50 + number)]
        (tmp_path / f"{number}.jsonl").write_text("\n".join(lines))
    pieces = [share.pieces for share in shares_of(read_documents(tmp_path), 3)]
    assert [[(it.start, it.stop) for it in own] for own in pieces] == [[(0, 1), (0, 1)]] * 3
    halves = shares_of(read_documents(tmp_path / "0.jsonl"), 2)
    assert [share.pieces[0].first_line for share in halves] == [1, 27]
