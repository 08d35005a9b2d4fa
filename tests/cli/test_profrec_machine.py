"""profrec on machines made of fixture files, and on a stand-in for NVIDIA's library."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from recordings import MIB, Recorder, linux_only, python

pytestmark = linux_only

MOUNT = "30 24 0:26 {} {} rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
V1_MOUNT = "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"


@pytest.fixture
def profrec(tmp_path):
    return Recorder(tmp_path)


@pytest.fixture
def record(profrec, write):
    """Records a command that changes the machine's files in place, after the first sample."""

    def run(files, changes):
        for name, content in files.items():
            write(f"root/{name}", content)
        change = python(f"""
            import os, time
            listing = {shlex.quote(profrec.reader.program)!r} + " trace.bin --view series 2>&1"
            while "process.rss" not in os.popen(listing).read():
                time.sleep(0.02)
            for name, content in {changes!r}.items():
                os.write(os.open("root/" + name, os.O_WRONLY), content.encode())""")
        return profrec.run("--sysroot", "root", *change), profrec.series()

    return run


def extent(row):
    return row["min"], row["max"], row["capacity"]


def test_cores_and_memory(record):
    def stat(*lines):
        return "".join(f"cpu{line}\n" for line in lines) + "intr 5 0 0\n"

    before = stat(" 0 0 0 0 0 0 0 0 0 0", "0 0 0 0 0 0 0 0 0 0 0", "2 0 0 0 0 0 0 0 0 0 0")
    after = stat("  60 5 25 80 20 2 4 4 50 0", "0 50 5 10 20 5 2 4 4 50 0",
                 "2 10 0 15 60 15 0 0 0 0 0")
    meminfo = "MemTotal:  8192 kB\nMemFree:  1024 kB\nMemAvailable:  6144 kB\n"
    _, series = record({"proc/stat": before, "proc/meminfo": meminfo}, {"proc/stat": after})
    assert extent(series["cpu"]) == (50, 50, 100)
    assert extent(series["cpu0"]) == (75, 75, 100)
    assert extent(series["cpu2"]) == (25, 25, 100)
    assert "cpu1" not in series
    assert extent(series["memory"]) == (2 * MIB, 2 * MIB, 8 * MIB)


def test_unreadable_figures_are_gaps(record):
    _, series = record({"proc/stat": "cpu  1 x\n", "proc/meminfo": "MemTotal: 8192 kB\n"}, {})
    assert series["cpu"]["max"] is series["memory"]["max"] is None


def group(folder, **files):
    named = {name.replace("_", "."): content for name, content in files.items()}
    return {f"{folder}/{name}": text for name, text in {"cgroup.type": "domain\n", **named}.items()}


def test_a_cgroup_under_a_tighter_parent(profrec, record):
    parent, own = "sys/fs/cgroup/pod", "sys/fs/cgroup/pod/job"
    files = {
        "proc/self/cgroup": "4:memory:/other\n0::/pod/job\n",
        "proc/self/mountinfo": V1_MOUNT + MOUNT.format("/", "/sys/fs/cgroup"),
        **group(parent, cpu_max="50000 100000\n", memory_max=f"{512 * MIB}\n",
                cpu_stat="usage_usec 1\nnr_periods 100\nnr_throttled 10\n"),
        **group(own, cpu_max="max 100000\n", memory_max=f"{1024 * MIB}\n",
                cpu_stat="usage_usec 1000000\nnr_periods 0\nnr_throttled 0\n",
                memory_current=f"{300 * MIB}\n",
                memory_stat=f"anon 1\nactive_file 7\ninactive_file {100 * MIB}\n",
                memory_events="oom 3\noom_kill 2\noom_group_kill 0\n"),
    }
    done, series = record(files, {
        f"{parent}/cpu.stat": "usage_usec 1\nnr_periods 120\nnr_throttled 15\n",
        f"{own}/cpu.stat": "usage_usec 1250000\n",
        f"{own}/memory.events": "oom 4\noom_kill 3\n",
    })
    assert profrec.total(done, "cgroup.cpu") / 100 == approx(0.25, rel=0.01)
    assert series["cgroup.cpu"]["capacity"] == series["process.cpu"]["capacity"] == 50
    assert series["cgroup.throttled"]["max"] == 25
    assert extent(series["cgroup.memory"]) == (200 * MIB, 200 * MIB, 512 * MIB)
    assert extent(series["cgroup.oom_kills"]) == (0, 1, None)
    assert "100% is one core of 0.5" in done.stderr
    assert "the cgroup allows 50% CPU and 512 MiB" in done.stderr
    assert "killed 1 process in the cgroup" in done.stderr


@pytest.mark.parametrize("path, root", [("/", "/"), ("/docker/a1", "/docker/a1")])
def test_a_container_s_own_cgroup_without_limits(record, path, root):
    done, series = record({
        "proc/self/cgroup": f"0::{path}\n",
        "proc/self/mountinfo": MOUNT.format(root, r"/sys/my\040groups"),
        **group("sys/my groups", memory_current="4096\n", memory_max="max\n"),
    }, {})
    assert [name for name in series if name.startswith("cgroup")] == ["cgroup.memory"]
    assert extent(series["cgroup.memory"]) == (4096, 4096, None)
    assert "cgroup" not in done.stderr


@pytest.mark.parametrize("membership, mounts", [
    ("4:memory:/job\n", V1_MOUNT),
    ("0::/\n", MOUNT.format("/", "/sys/fs/cgroup")),
    ("0::/gone\n", MOUNT.format("/", "/sys/fs/cgroup")),
    ("0::/job\n", " - cgroup2 \n"),
    ("", ""),
])
def test_no_cgroup_is_no_error(record, membership, mounts):
    done, series = record({"proc/self/cgroup": membership, "proc/self/mountinfo": mounts,
                           "sys/fs/cgroup/cpu.stat": "usage_usec 1\n"}, {})
    assert not [name for name in series if name.startswith("cgroup")]
    assert "cgroup" not in done.stderr


@pytest.fixture(scope="module")
def nvml_folder(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    folder = tmp_path_factory.mktemp("nvml")
    source = Path(__file__).with_name("nvml_stand_in.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source],
                   check=True)
    return folder


@pytest.fixture
def record_gpus(profrec, nvml_folder):
    def run(case):
        done = profrec.run("-i", "10ms", "sh", "-c", "sleep 1 & echo $! >gpu.pid; wait",
                           env={"LD_LIBRARY_PATH": str(nvml_folder), "NVML_CASE": case})
        return done, profrec.series()

    return run


def test_gpu_figures(record_gpus):
    done, series = record_gpus("")
    assert extent(series["gpu0.load"]) == (87, 87, 100)
    assert extent(series["gpu0.memory"]) == (6000 * MIB, 6000 * MIB, 16384 * MIB)
    assert extent(series["gpu0.power"]) == (215.5, 215.5, 300)
    assert "Model A" in series["gpu0.load"]["track"]
    assert extent(series["gpu1.memory"]) == (1024 * MIB, 1024 * MIB, 8192 * MIB)
    assert series["gpu1.load"]["max"] is series["gpu1.power"]["max"] is None
    assert series["process.gpu_memory"]["max"] == 200 * MIB
    assert "200 MiB on GPUs" in done.stderr


def test_a_process_list_that_outgrows_its_buffer_twice(record_gpus):
    assert record_gpus("crowded")[1]["process.gpu_memory"]["max"] == 200 * MIB


@pytest.mark.parametrize("case", ["host pids", "no sizes"])
def test_gpu_memory_that_cannot_be_told_is_not_claimed(record_gpus, case):
    done, series = record_gpus(case)
    before_the_pid_is_known = [0] if case == "no sizes" else []
    assert series["process.gpu_memory"]["max"] in [None, *before_the_pid_is_known]
    assert "on GPUs" not in done.stderr


def test_a_lost_gpu_becomes_a_gap(record_gpus):
    done, series = record_gpus("lost")
    assert (series["gpu0.load"]["min"], series["gpu0.load"]["count"]) == (87, 3)
    assert series["gpu0.memory"]["min"] == 6000 * MIB
    assert series["gpu1.memory"]["count"] > 3
    assert done.stderr.count("lost GPU 0") == 1


@pytest.mark.parametrize("case, complains", [("no driver", False), ("mismatch", True)])
def test_recording_goes_on_without_a_working_driver(record_gpus, case, complains):
    done, series = record_gpus(case)
    assert "process.cpu" in series and not [name for name in series if "gpu" in name]
    assert ("version mismatch" in done.stderr) == complains
