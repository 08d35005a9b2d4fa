"""Counts and ranks the words of a generated text: a small program to profile."""

import json
import random
import re
import time
from collections import Counter

WORD = re.compile(r"[a-z]+")
SUFFIXES = ("ing", "ed", "s")


def make_text(rng: random.Random, length: int) -> str:
    stems = ["".join(rng.choices("aeioubdklmnrt", k=5)) for _ in range(2000)]
    return " ".join(rng.choice(stems) + rng.choice(("", *SUFFIXES)) for _ in range(length))


def stem(word: str) -> str:
    for suffix in SUFFIXES:
        if word.endswith(suffix):
            return stem(word[: -len(suffix)])
    return word


def count_words(text: str) -> "Counter[str]":
    return Counter(map(stem, WORD.findall(text)))


def distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, left in enumerate(a):
        diagonal, row[0] = row[0], i + 1
        for j, right in enumerate(b):
            best = min(diagonal + (left != right), row[j] + 1, row[j + 1] + 1)
            diagonal, row[j + 1] = row[j + 1], best
    return row[-1]


def nearest(word: str, words: "list[str]") -> str:
    return min(words, key=lambda other: distance(word, other))


def upload(report: str) -> None:
    time.sleep(len(report) / 1e6)


def main() -> None:
    counts = count_words(make_text(random.Random(1), 60_000))
    common = [word for word, _ in counts.most_common(400)]
    similar = {word: nearest(word, common[40:]) for word in common[:40]}
    upload(json.dumps({"counts": counts, "similar": similar}, indent=1))


if __name__ == "__main__":
    main()
