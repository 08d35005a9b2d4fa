"""A batch job with phases that look different in a recording: it loads, works on one core, works
on two with shared data, waits, and saves."""

import hashlib
import multiprocessing
import os
import tempfile
import time

MIB = 1 << 20
chunks: list[bytes] = []


def load() -> None:
    for _ in range(40):
        chunks.append(os.urandom(4 * MIB))
        time.sleep(0.01)


def digest(seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        hashlib.sha256(chunks[0]).digest()


def digest_in_workers(count: int, seconds: float) -> None:
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=digest, args=(seconds,)) for _ in range(count)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def save() -> None:
    with tempfile.TemporaryFile(dir=".") as out:
        while chunks:
            out.write(chunks.pop())
            os.fsync(out.fileno())
            time.sleep(0.01)


if __name__ == "__main__":
    load()
    digest(1.2)
    digest_in_workers(2, 1.5)
    time.sleep(0.6)
    save()
