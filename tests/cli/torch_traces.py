"""Builds traces as torch.profiler writes them. Times are microseconds."""

import json

from pytest import approx

PROCESS = 4000
MAIN_THREAD = 4000


def us(microseconds):
    """What a report, which counts in seconds, should say."""
    return approx(microseconds / 1e6, rel=1e-9, abs=1e-15)


class Trace:
    def __init__(self, rank=None):
        self.rank = rank
        self.events = []
        self.correlation = 0

    def span(self, category, name, start, end, thread=MAIN_THREAD, process=PROCESS, args=None):
        self.events.append({"ph": "X", "cat": category, "name": name, "pid": process,
                            "tid": thread, "ts": start, "dur": end - start, "args": args or {}})

    def block(self, name, start, end, **where):
        self.span("user_annotation", name, start, end, **where)

    def operator(self, name, start, end, **where):
        self.span("cpu_op", name, start, end, **where)

    def python(self, name, start, end, **where):
        self.span("python_function", name, start, end, **where)

    def launch(self, start, duration=1, name="cudaLaunchKernel", **where):
        """Gives the id that links device work to this call."""
        self.correlation += 1
        self.span("cuda_runtime", name, start, start + duration,
                  args={"correlation": self.correlation}, **where)
        return self.correlation

    def kernel(self, name, start, end, launch=None, stream=7, device=0, category="kernel"):
        """Without a launch, the kernel names one that the trace lacks."""
        args = {"device": device, "stream": stream, "correlation": launch or 10**9}
        self.span(category, name, start, end, thread=stream, process=device, args=args)

    def copy(self, start, end, launch=None, **where):
        self.kernel("Memcpy HtoD (Pageable -> Device)", start, end, launch,
                    category="gpu_memcpy", **where)

    def memset(self, start, end, launch=None, **where):
        self.kernel("Memset (Device)", start, end, launch, category="gpu_memset", **where)

    def allocate(self, time, address, size, device=None):
        """A negative size frees the address. Without a device, the memory is the host's."""
        args = {"Addr": address, "Bytes": size, "Device Type": int(device is not None),
                "Device Id": -1 if device is None else device}
        self.events.append({"ph": "i", "cat": "cpu_instant_event", "s": "t", "name": "[memory]",
                            "pid": PROCESS, "tid": MAIN_THREAD, "ts": time, "args": args})

    def text(self):
        head = {"schemaVersion": 1, "deviceProperties": [],
                "baseTimeNanoseconds": 1_700_000_000_000_000_000}
        if self.rank is not None:
            head["distributedInfo"] = {"backend": "nccl", "rank": self.rank}
        return json.dumps({**head, "traceEvents": self.events})


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]
