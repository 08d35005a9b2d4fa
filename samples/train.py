"""A small training loop with two faults: its data loading is slow, and it keeps every batch."""

import sys
import time
from importlib import import_module
from typing import Any

# Imported by name, so that the types check where torch is not installed.
torch: Any = import_module("torch")
block = torch.profiler.record_function

STEPS = 5
BATCH = 32
FEATURES = 1024
CLASSES = 10


def read_example() -> Any:
    time.sleep(0.001)  # stands for a read from a slow disk
    return torch.randn(FEATURES)


def load_batch() -> tuple[Any, Any]:
    examples = [read_example() for _ in range(BATCH)]
    return torch.stack(examples), torch.randint(CLASSES, (BATCH,))


def train_step(model: Any, optimizer: Any, history: list[Any]) -> None:
    with block("load"):
        inputs, labels = load_batch()
    with block("forward"):
        loss = torch.nn.functional.cross_entropy(model(inputs), labels)
    with block("backward"):
        loss.backward()
    with block("optimize"):
        optimizer.step()
        optimizer.zero_grad()
    history.append(inputs)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = torch.nn.Sequential(
        torch.nn.Linear(FEATURES, 512), torch.nn.ReLU(), torch.nn.Linear(512, CLASSES)
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    history: list[Any] = []
    train_step(model, optimizer, history)  # warms up
    with torch.profiler.profile(profile_memory=True, with_stack=True) as profile:
        for _ in range(STEPS):
            with block("step"):
                train_step(model, optimizer, history)
    profile.export_chrome_trace(sys.argv[1])


if __name__ == "__main__":
    main()
