"""A small search service over a library's catalogue: a workload on which to score the gate."""

import heapq
import random
import re
import sqlite3
import time
from collections.abc import Iterator
from typing import Optional

SYLLABLES = ["ka", "lo", "mi", "ren", "tu", "sha", "vo", "el", "ist", "or"]
WORD = re.compile(r"[a-z]+")


def make_books(rng: random.Random) -> list[str]:
    words = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(900)]
    return [" ".join(rng.choices(words, k=60)) for _ in range(300)]


def open_store(books: list[str]) -> sqlite3.Connection:
    store = sqlite3.connect(":memory:")
    store.execute("create table book (id integer, shelf integer, text)")
    rows = [(i, i % 7, books[i]) for i in range(300)]
    store.executemany("insert into book values (?, ?, ?)", rows)
    return store


def shelves_of(store: sqlite3.Connection, ids: list[int]) -> dict[int, int]:
    marks = ",".join("?" * len(ids))
    return dict(store.execute(f"select id, shelf from book where id in ({marks})", ids))


def tokens(text: str) -> Iterator[str]:
    for word in WORD.findall(text):
        if len(word) > 2:
            yield word


class Index:
    def __init__(self) -> None:
        self.postings: dict[str, list[int]] = {}

    def add(self, number: int, text: str) -> None:
        for word in tokens(text):
            self.postings.setdefault(word, []).append(number)

    def score(self, words: list[str]) -> list[float]:
        scores = [0.0] * 300
        for word in words:
            found = self.postings[word]
            weight = 1 / len(found)
            for number in found:
                scores[number] += weight / (1 + scores[number])
        return scores


class Speller:
    def __init__(self, words: list[str]) -> None:
        self.words = words

    def score(self, typed: str, word: str) -> int:
        row: list[int] = [*range(20)]
        for letter in typed:
            diagonal, at = row[0], 0
            row[0] += 1
            for other in word:
                best = diagonal + (letter != other)
                diagonal = row[at + 1]
                best = diagonal + 1 if diagonal < best else best
                row[at + 1] = row[at] + 1 if row[at] < best else best
                at += 1
        return row[len(word)]

    def correct(self, typed: str) -> str:
        return min(self.words[:45], key=lambda word: self.score(typed, word))


def splits(word: str, known: dict[str, int]) -> int:
    if word in known:
        return known[word]
    ways = 0
    for length in (2, 3, 4):
        if len(word) >= length:
            ways += splits(word[length:], known)
    known[word] = ways
    return ways


def fingerprint(text: str) -> int:
    state = 0
    for byte in text.encode():
        state = (state * 31 + byte) & 0xFFFFF
    return state


def popularity(books: list[str]) -> list[float]:
    ranks = [1.0] * len(books)
    for _ in range(45):
        for number in range(len(books)):
            ranks[number] = 0.15 + 0.425 * (ranks[number * 7 % 300] + ranks[number * 11 % 300])
    return ranks


def highlight(text: str, words: list[str]) -> str:
    return re.compile(r"\b[a-z]*(?:ka|mi)\b").sub("*", text)


def weight_of(scores: list[float]) -> float:
    whole = 0.0
    for value in scores:
        whole += value * value
    return whole


def search(
    index: Index, store: sqlite3.Connection, books: list[str], words: list[str]
) -> Optional[str]:
    scores = index.score(words)
    best = heapq.nlargest(12, range(300), key=scores.__getitem__)
    shelves = shelves_of(store, best)
    snippets = [highlight(books[number], words) for number in best[:4]]
    return snippets[0] if shelves and weight_of(scores) > 0 else None


def serve(rng: random.Random, books: list[str], store: sqlite3.Connection) -> None:
    index = Index()
    for number, text in enumerate(books[:150]):
        index.add(number, text)
    vocabulary = sorted(index.postings)
    speller = Speller(vocabulary)
    for _ in range(25):
        search(index, store, books, rng.sample(vocabulary, 200))
        speller.correct(rng.choice(vocabulary))
        splits(rng.choice(books)[:15], {"": 1})
    for text in books[:200]:
        fingerprint(text)
    popularity(books)
    time.sleep(0.002)


def main() -> None:
    rng = random.Random(1)
    books = make_books(rng)
    store = open_store(books)
    for _ in range(4):
        serve(rng, books, store)


main()
