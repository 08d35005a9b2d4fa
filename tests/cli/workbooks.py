"""Reading workbooks back, and checking what Excel is stricter about than other readers."""

import io
import re
import warnings
import xml.etree.ElementTree as ElementTree
import zipfile

import openpyxl
import pytest
from pytest import approx

from tool import Tool

MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
NUMBER = re.compile(r"-?\d+(\.\d+)?(E[-+]\d+)?")


def check_sheet(sheet):
    rows = [int(row.get("r")) for row in sheet.iter(f"{MAIN}row")]
    assert rows == sorted(set(rows))
    assert not list(sheet.iter(f"{MAIN}f")), "a cell holds a formula"
    for value in sheet.iter(f"{MAIN}v"):
        assert NUMBER.fullmatch(value.text)
    for column in sheet.iter(f"{MAIN}col"):
        assert 0 < float(column.get("width")) <= 255
    for row in sheet.iter(f"{MAIN}row"):
        assert 0 < float(row.get("ht", 15)) <= 409


class Workbook:
    def __init__(self, content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self.parts = {name: ElementTree.fromstring(archive.read(name))
                          for name in archive.namelist()}
        for name, part in self.parts.items():
            if name.startswith("xl/worksheets/sheet"):
                check_sheet(part)
            for text in part.iter(f"{MAIN}t"):
                assert len((text.text or "").encode("utf-16-le")) <= 2 * 32767
            for cache in part.iter(f"{CHART}numCache"):
                assert all(NUMBER.fullmatch(value.text) for value in cache.iter(f"{CHART}v"))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* extension is not supported")  # solid data bars
            self.book = openpyxl.load_workbook(io.BytesIO(content))
        self.names = self.book.sheetnames

    def __getitem__(self, name):
        return self.book[name]

    def cells(self, name):
        """A list's rows, each as its cells by heading."""
        headings, *rows = self[name].iter_rows()
        assert len({cell.value for cell in headings}) == len(headings)
        last = openpyxl.utils.range_boundaries(self[name].auto_filter.ref)[3]
        return [{heading.value: cell for heading, cell in zip(headings, row)}
                for row in rows[:last - 1]]

    def rows(self, name):
        return [{heading: cell.value for heading, cell in row.items()} for row in self.cells(name)]

    def section(self, title):
        """The rows under a heading of the first sheet."""
        rows = [row[:4] for row in self.book.worksheets[0].iter_rows(values_only=True)]
        firsts = [row[0] for row in rows] + [None]
        start = firsts.index(title) + 1
        return rows[start:firsts.index(None, start)]

    def front_text(self):
        return "\n".join(cell.value or "" for cell in self.book.worksheets[0]["A"])

    def charts(self):
        """Each chart as its kind, its title, and the cells that each series draws."""
        found = []
        for number in range(1, len(self.parts)):
            chart = self.parts.get(f"xl/charts/chart{number}.xml")
            if chart is None:
                return found
            plot = next(each for each in chart.iter() if each.find(f"{CHART}ser") is not None)
            series = [self.values_at(values.find(f".//{CHART}f").text)
                      for values in plot.iter(f"{CHART}val")]
            title = "".join(chart.find(f"{CHART}chart/{CHART}title").itertext())
            found.append((plot.tag.removeprefix(CHART), title, series))

    def values_at(self, reference):
        sheet, _, cells = reference.rpartition("!")
        first, _, last = cells.replace("$", "").partition(":")
        return [cell.value for cell, in self[sheet.strip("'")][first:last or first]]


class WorkbookTool(Tool):
    def book(self, *arguments, **options):
        self.run(*arguments, "-o", "out.xlsx", **options)
        return Workbook((self.folder / "out.xlsx").read_bytes())


@pytest.fixture(name="prof2xlsx")
def prof2xlsx_fixture(tmp_path):
    return WorkbookTool("prof2xlsx", tmp_path)


def exactly(expected):
    """A workbook keeps 16 digits."""
    return approx(expected, rel=1e-15, abs=0)


def assert_columns_match(rows, expected_rows, keys_by_heading):
    """A column may be missing only if it would say nothing."""
    assert len(rows) == len(expected_rows) > 0
    for heading, key in keys_by_heading.items():
        expected = [key(row) if callable(key) else row[key] for row in expected_rows]
        if heading not in rows[0]:
            assert all(each is None or each is False or each == "" for each in expected), heading
            continue
        expected = [{True: "yes", False: "no"}[each] if isinstance(each, bool)
                    else None if each == "" else each for each in expected]
        assert [row[heading] for row in rows] == exactly(expected), heading
