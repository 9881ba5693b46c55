"""The scoring formulas as the papers write them, over plain dicts. It shares no code with ir_lm."""

import math
from collections import Counter

TOLERANCE = 1e-6


class Collection:
    """`documents` maps each id to its tokens. A model is anything with the parameters' names."""

    def __init__(self, documents):
        self.tokens = {id: list(tokens) for id, tokens in documents.items()}
        self.counts = {id: Counter(filter(None, tokens)) for id, tokens in self.tokens.items()}
        self.lengths = {id: counts.total() for id, counts in self.counts.items()}
        self.cf, self.df = Counter(), Counter()
        for counts in self.counts.values():
            self.cf.update(counts)
            self.df.update(counts.keys())
        self.size, self.postings = self.cf.total(), self.df.total()

    def background(self, model, df, cf):
        if model.name == "additive":
            return 1 / len(self.cf)
        return df / self.postings if getattr(model, "background", "cf") == "df" else cf / self.size

    def word_background(self, model, word):
        return self.background(model, self.df[word], self.cf[word])

    def smooth(self, model, c, n, u, p):
        """p(w|d) of a word seen c times among n, of which u are distinct."""
        if n == 0:
            return p
        match model.name:
            case "dirichlet":
                return (c + model.mu * p) / (n + model.mu)
            case "jm":
                return (1 - model.lambda_) * c / n + model.lambda_ * p
            case "two-stage":
                return (1 - model.lambda_) * (c + model.mu * p) / (n + model.mu) + model.lambda_ * p
            case "absolute":
                return max(c - model.delta, 0) / n + model.delta * u / n * p
            case "additive":
                return (c + model.alpha) / (n + model.alpha * len(self.cf))
            case "spud":
                return (u * c / n + model.mu * p) / (u + model.mu)
            case "ml":
                return c / n
        raise AssertionError(f"{model.name} needs a naive formula")

    def probability(self, model, word, id):
        counts, background = self.counts[id], self.word_background(model, word)
        return self.smooth(model, counts[word], self.lengths[id], len(counts), background)

    def counted_probability(self, model, matches, id):
        """Of anything that `matches` counts in each document, smoothed as a word is."""
        found = [count for count in matches.values() if count]
        background = self.background(model, len(found), sum(found))
        size, distinct = self.lengths[id], len(self.counts[id])
        return self.smooth(model, matches.get(id, 0), size, distinct, background)

    def word_score(self, model, word, id):
        if model.name != "bm25":
            probability = self.probability(model, word, id)
            return math.log(probability) if probability else -math.inf
        count, df, documents = self.counts[id][word], self.df[word], len(self.counts)
        relative_length = self.lengths[id] * documents / self.size
        idf = math.log(1 + (documents - df + 0.5) / (df + 0.5))
        return count and idf * count / (
            count + model.k1 * (1 - model.b + model.b * relative_length)
        )

    def weights(self, query):
        """Tokens count; a dict of weights is a distribution. Unknown words are left out."""
        known = {word: weight for word, weight in Counter(query).items() if word in self.cf}
        total = math.fsum(known.values()) if isinstance(query, dict) else 1
        return {word: weight / total for word, weight in known.items() if weight}

    def cosine(self, weights, id):
        """SMART's lnc.ltc. A query weight below 1 has no logarithm taken."""
        query = {
            word: (weight if weight < 1 else 1 + math.log(weight))
            * math.log(len(self.counts) / self.df[word])
            for word, weight in weights.items()
        }
        document = {word: 1 + math.log(count) for word, count in self.counts[id].items()}
        product = math.fsum(value * document.get(word, 0) for word, value in query.items())
        return product and product / math.hypot(*query.values()) / math.hypot(*document.values())

    def weighted_score(self, model, weights, id):
        if model.name == "tfidf":
            return self.cosine(weights, id)
        return math.fsum(own * self.word_score(model, word, id) for word, own in weights.items())

    def score(self, model, query, id):
        return self.weighted_score(model, self.weights(query), id)

    def holding(self, words):
        words = set(words)
        return [id for id, counts in self.counts.items() if not words.isdisjoint(counts)]

    def weighted_search(self, model, weights):
        return {id: self.weighted_score(model, weights, id) for id in self.holding(weights)}

    def search(self, model, query):
        """The score of every candidate."""
        return self.weighted_search(model, self.weights(query))

    def matches(self, pattern):
        return {id: occurrences(pattern, tokens) for id, tokens in self.tokens.items()}

    def leave_one_out(self, mu, background):
        frequencies = self.df if background == "df" else self.cf
        total = frequencies.total()
        return math.fsum(
            c * math.log((c - 1 + mu * frequencies[word] / total) / (self.lengths[id] - 1 + mu))
            for id, counts in self.counts.items()
            for word, c in counts.items()
        )


def extents(pattern, tokens):
    """Each (start, stop) of a word, or of ("od" | "uw", width, ...) or ("syn", ...)."""
    if isinstance(pattern, str):
        return [(at, at + 1) for at, token in enumerate(tokens) if token == pattern]
    if pattern[0] == "syn":
        return sorted(extent for child in pattern[1:] for extent in extents(child, tokens))
    kind, width, *children = pattern
    found = []
    if kind == "od":
        for start, stop in extents(children[0], tokens):
            for child in children[1:]:
                near = [it for it in extents(child, tokens) if stop <= it[0] < stop + width]
                if not near:
                    break
                stop = near[0][1]
            else:
                found.append((start, stop))
        return found
    for start in sorted({start for child in children for start, _ in extents(child, tokens)}):
        stops = []
        for child, times in Counter(children).items():
            later = [stop for first, stop in extents(child, tokens) if first >= start]
            stops.append(later[times - 1] if len(later) >= times else math.inf)
        if max(stops) - start <= width:
            found.append((start, max(stops)))
    return found


def occurrences(pattern, tokens):
    """As Indri counts: from the left, passing over those that overlap one already counted."""
    if pattern[0] == "band":
        return int(all(occurrences(child, tokens) for child in pattern[1:]))
    count = free = 0
    for start, stop in extents(pattern, tokens):
        if start >= free:
            count, free = count + 1, stop
    return count


def best(scores, k=None):
    """Ids by score, then by id descending. Scores that differ only by rounding are equal."""
    return sorted(scores, key=lambda id: (round(scores[id], 10), id.encode()), reverse=True)[:k]


def log_priors(values, weight=1):
    total = math.fsum(values.values())
    return {id: weight * math.log(value / total) for id, value in values.items()}


def assert_ranks(hits, expected, k):
    """The hits are the k best of the expected scores, in order but for near-equal scores."""
    found = dict(zip(hits.ids, hits.scores.tolist(), strict=True))
    assert len(found) == len(hits) == min(k, len(expected))
    for id, score in found.items():
        assert id in expected, f"{id!r} is no candidate"
        assert score == expected[id] or abs(score - expected[id]) <= TOLERANCE, (id, expected[id])
    keys = [(score, id.encode()) for id, score in found.items()]
    assert keys == sorted(keys, reverse=True)
    missed = max((score for id, score in expected.items() if id not in found), default=-math.inf)
    assert not keys or missed <= keys[-1][0] + TOLERANCE


def results(hits):
    """For comparing bit for bit."""
    return list(zip(hits.ids, hits.scores.tolist(), strict=True))
