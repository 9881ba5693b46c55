"""Small corpora, and naive answers about them."""

import random
from collections import Counter

from hypothesis import strategies as st

STORY = [
    "the cat sat on the mat",
    "the dog sat on the log",
    "a cat saw the dog on the mat",
    "the dog saw a bird",
    "a bird sat on the cat",
    "the cat sat on the log and the dog sat on the mat",
]

sentences = st.lists(st.sampled_from("abcd"), min_size=1, max_size=9)
corpora = st.lists(sentences, min_size=1, max_size=12)


def bags(most):
    return st.lists(st.sampled_from("abcdz"), min_size=1, max_size=most)


def generated(seed, count, words=60):
    """Sentences with skewed word frequencies and some dependence between neighbours."""
    source, result = random.Random(seed), []
    for _ in range(count):
        word, sentence = 0, []
        for _ in range(source.randint(1, 12)):
            word = (word * source.randint(0, 1) + int(source.paretovariate(0.7))) % words
            sentence.append(f"w{word}")
        result.append(" ".join(sentence))
    return result


def substrings(words):
    return [tuple(words[i:j]) for i in range(len(words)) for j in range(i + 1, len(words) + 1)]


def phrase_counts(corpus, marked=False):
    padded = [["<s>", *words, "</s>"] if marked else words for words in corpus]
    return Counter(phrase for words in padded for phrase in substrings(words))


def holders(corpus, phrase):
    return sum(set(phrase) <= {"<s>", "</s>", *words} for words in corpus)
