import pytest

from ir_lm import Index
from ir_lm.storage.segment.stored_text import StoredReader


@pytest.mark.parametrize("how", ["within one build", "by add", "by delete"])
def test_compact_erases_the_old_text(how):
    kept, secret = [(str(number), "plain words") for number in range(9)], ("x", "secret")
    if how == "within one build":
        index = Index.build([*kept, secret, ("x", "new")], duplicates="replace")
    else:
        index = Index.build([*kept, secret])
        index.add({"x": "new"}, duplicates="replace") if how == "by add" else index.delete("x")
    index.compact()
    (segment,) = index.snapshot.segments
    assert "secret" not in segment.terms.strings.tolist()
    assert "secret" not in str(list(StoredReader(segment.data).records()))
