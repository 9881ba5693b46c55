"""Filters, counts and sorted pages of a list of documents. It shares no code with ir_lm."""

from collections import Counter


def values(document, key):
    held = {"id": document.id, **document.fields, **document.metadata}.get(key)
    return [value for value in (held if isinstance(held, list) else [held]) if value]


def passes(document, where):
    return all(meets(values(document, key), wanted) for key, wanted in where.items())


def meets(held, wanted):
    match wanted:
        case {"not": negated}:
            return not meets(held, negated)
        case {"prefix": prefix}:
            return any(str(value).startswith(prefix) for value in held)
    return wanted in held


def facet(documents, key):
    counts = Counter(value for document in documents for value in set(values(document, key)))
    return sorted(counts.items(), key=lambda pair: (-pair[1], str(pair[0])))


def in_order(documents, scores, sort):
    """By stable sorts, from the least significant key to the most."""
    ordered = sorted(documents, key=lambda each: (scores[each.id], each.id), reverse=True)
    for written in reversed(sort):
        key = written.removeprefix("-")
        is_descending = key != written
        choose = max if is_descending else min
        places = {each.id: list(map(place, values(each, key))) for each in ordered}
        present = [each for each in ordered if places[each.id]]
        present.sort(key=lambda each: choose(places[each.id]), reverse=is_descending)
        ordered = present + [each for each in ordered if not places[each.id]]
    return [each.id for each in ordered]


def place(value):
    return (value.lower(), value) if isinstance(value, str) else value


def assert_pages(index, matching, search, sort, size=3, **options):
    """The search finds just these documents, and its first pages join into one long result."""
    options |= search
    whole = index.search(k=len(matching) + 1, **options)
    assert sorted(whole.ids) == sorted(each.id for each in matching)
    scores = dict(zip(whole.ids, whole.scores.tolist(), strict=True))
    ids = in_order(matching, scores, sort)[: 3 * size]
    pages = [index.search(k=size, offset=size * n, sort=sort, **options) for n in range(3)]
    joined = [(hit.rank, hit.id, hit.score) for page in pages for hit in page]
    assert joined == [(rank, id, scores[id]) for rank, id in enumerate(ids, 1)]
    assert [page.total for page in pages] == [len(matching)] * 3
    for key in ("tags", "year"):
        assert list(pages[1].facet(key).items()) == facet(matching, key)
