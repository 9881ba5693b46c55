import pytest
import zstandard

from ir_lm import Index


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
    frames = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    stored = frames.decompress(segment.data["stored"].tobytes())
    assert stored.count(b"plain words") == 9
    assert b"secret" not in stored


def test_compact_erases_the_old_metadata():
    records = [{"id": str(number), "text": "word", "town": "Hull"} for number in range(9)]
    index = Index.build([*records, {"id": "x", "text": "word", "town": "secret"}])
    index.delete("x")
    assert "secret" in str(index.snapshot.segments[0].metadata.facets.tolist())
    index.compact()
    assert "secret" not in str(index.snapshot.segments[0].metadata.facets.tolist())
    assert len(index.search("word", where={"town": "Hull"})) == 9
