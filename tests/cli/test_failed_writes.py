"""A full disk, a closed pipe and a kill, while each kind of output is being written."""

import fcntl
import os
import re
import resource
import signal
import subprocess

import pytest

from support import BUILD, SAMPLES

SAMPLE = SAMPLES / "wordcount.prof"


def program(name):
    return BUILD / "bin" / name


def listed(tool, title):
    text = subprocess.check_output([program(tool), "--help"], text=True)
    names = re.findall(r"^  (\S+)", text.partition(f"\n{title}:\n")[2].partition("\n\n")[0], re.M)
    assert len(names) > 3
    return names


def profgraph_outputs(_):
    return [[SAMPLE, "--format", name] for name in listed("profgraph", "Output formats")]


def profconv_outputs(_):
    return [[SAMPLES / "sieve.trace.bin", "--to", name] for name in listed("profconv", "Targets")]


def profdiff_outputs(_):
    return [[SAMPLE, SAMPLE, "--format", name] for name in listed("profdiff", "Output formats")]


def profplot_outputs(_):
    return [[SAMPLE, "--size", "400", "--format", name] for name in ("png", "svg", "pdf")]


def prof2xlsx_outputs(_):
    return [[SAMPLES / "wordcount.lprof"]]


def profdb_outputs(folder):
    database = folder / "h.db"
    subprocess.run([program("profdb"), "add", database, SAMPLE, "--commit", "a"], cwd=folder,
                   capture_output=True, check=True)
    return [["export", database, "1"], ["list", database]]


OUTPUTS = {
    "profgraph": profgraph_outputs, "profconv": profconv_outputs, "profdiff": profdiff_outputs,
    "profplot": profplot_outputs, "prof2xlsx": prof2xlsx_outputs, "profdb": profdb_outputs,
}


@pytest.fixture(params=OUTPUTS, scope="module")
def commands(request, tmp_path_factory):
    """A tool's command for each kind of output that it has, without the -o."""
    outputs = OUTPUTS[request.param](tmp_path_factory.mktemp("inputs"))
    return [[program(request.param), *arguments] for arguments in outputs]


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out").write_text("earlier")
    return tmp_path / "out"


def run(command, target, stdout=subprocess.PIPE, **options):
    """The exit status, and what was said other than warnings."""
    done = subprocess.run([*command, "-o", target], stdout=stdout, stderr=subprocess.PIPE,
                          text=True, timeout=120, **options)
    return done.returncode, [line for line in done.stderr.splitlines() if "warning" not in line]


def test_a_full_disk_is_named(commands):
    for command in commands:
        message = f"{command[0].name}: /dev/full: cannot write: No space left on device"
        assert run(command, "/dev/full") == (2, [message]), command


def test_a_write_that_fails_midway_leaves_the_earlier_file(commands, earlier):
    def limit_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    for command in commands:
        status, (message,) = run(command, earlier, preexec_fn=limit_size)
        assert status == 2 and message.endswith(": cannot write: File too large"), command
        assert (os.listdir(earlier.parent), earlier.read_text()) == (["out"], "earlier")


def test_a_closed_pipe_ends_quietly(commands):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        for command in commands:
            assert run(command, "-", stdout=pipe) == (0, []), command


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["KILL", "TERM"])
def test_a_kill_leaves_the_earlier_file(commands, earlier, number):
    def signal_at_first_write():
        folder = os.open(earlier.parent, os.O_RDONLY)
        os.set_inheritable(folder, True)
        fcntl.fcntl(folder, fcntl.F_SETSIG, number)
        fcntl.fcntl(folder, fcntl.F_NOTIFY, fcntl.DN_MODIFY)

    for command in commands:
        try:
            status, _ = run(command, earlier, preexec_fn=signal_at_first_write, close_fds=False)
        except subprocess.SubprocessError as error:
            if "preexec_fn" not in str(error):
                raise
            pytest.skip("this kernel cannot watch a folder with F_NOTIFY")
        assert (status, earlier.read_text()) == (-number, "earlier"), command
        assert number == signal.SIGKILL or os.listdir(earlier.parent) == ["out"], command
