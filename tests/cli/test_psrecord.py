"""psrecord's logs."""

import pytest

from series_rows import MIB, column, read

PLAIN_HEADER = "# Elapsed time   CPU (%)     Real (MB)   Virtual (MB)"
IO_HEADER = "  Read count  Write count   Read bytes  Write bytes "
CSV_HEADER = (
    "elapsed_time,nproc,cpu,mem_real,mem_virtual,read_count,write_count,read_bytes,write_bytes"
)
ROWS = [
    (0.0, 0.0, 1.5, 10.0, 50, 0, 1000, 800),
    (1.0, 150.0, 2.5, 10.0, 60, 0, 5000, 900),
    (4.0, 50.0, 8.0, 20.0, 66, 0, 5000, 100),
]


def plain(width):
    lines = [PLAIN_HEADER + (IO_HEADER if width > 4 else "")]
    for row in ROWS:
        cells = [f"{v:12.3f}" if isinstance(v, float) else f"{v:12d}" for v in row[:width]]
        lines.append(" ".join(cells))
    return "\n".join(lines) + "\n"


CSV = "".join([CSV_HEADER + "\n", *(",".join(map(str, (t, 2, *r))) + "\n" for t, *r in ROWS)])


@pytest.mark.parametrize("text", [plain(4), plain(8), CSV, CSV.replace(",", ";").replace(".", ",")])
def test_cpu_is_measured_over_the_time_before_its_row(profgraph, write, text):
    figures, warnings = read(profgraph, write("log", text))
    assert figures["process.cpu"] == (2, 50, 150, 75)
    assert figures["process.rss"] == (3, 1.5 * MIB, 8 * MIB, 2.25 * MIB)
    assert warnings == {}
    assert read(profgraph, "log", "--time", ":1")[0]["process.cpu"] == (1, 150, 150, 150)


@pytest.mark.parametrize("text", [plain(8), CSV])
def test_running_totals_become_rates_with_a_gap_where_they_fall(profgraph, write, text):
    figures, _ = read(profgraph, write("log", text))
    assert figures["process.read"] == (2, 0, 4000, 1000)
    assert figures["process.read_calls"] == (2, 2, 10, 4)
    assert figures["process.write"] == (1, 100, 100, 100)


def test_joined_runs_follow_each_other(profgraph, write):
    figures, warnings = read(profgraph, write("log", CSV + CSV))
    assert figures["process.cpu"] == (4, 50, 150, 75)
    assert warnings == {"restarted-clock": 1}


def test_a_cut_row_is_left_out(profgraph, write):
    figures, warnings = read(profgraph, write("log", plain(4)[:-16]))
    assert (figures["process.rss"][0], warnings) == (2, {"truncated": 1})


def test_text_shows_units_and_no_total(profgraph, write):
    text = profgraph.text(write("log", CSV))
    assert text.startswith("log: psrecord, 8 series\n")
    assert "150%" in text and "1.50 MiB" in text and "3.91 KiB/s" in text


def test_the_track_tells_files_apart(profgraph, write):
    rows = profgraph.json(write("a", CSV), write("b", CSV))["rows"]
    assert [row["track"] for row in rows if row["name"] == "process.cpu"] == ["a", "b"]
    assert column(profgraph, "track", "a")["process.cpu"] is None
