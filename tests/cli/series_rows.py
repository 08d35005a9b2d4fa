"""The series view, in the shapes that the tests of utilization logs compare."""

from support import warning_counts

MIB = 2**20


def read(profgraph, *arguments, **options):
    """Each series' count, least, greatest and mean value by name, and the warnings' counts."""
    report = profgraph.json(*arguments, **options)
    assert report["view"] == "series"
    figures = {
        row["name"]: (row["count"], row["min"], row["max"], row["mean"]) for row in report["rows"]
    }
    assert len(figures) == len(report["rows"])
    return figures, warning_counts(report)


def column(profgraph, key, *arguments):
    return {row["name"]: row[key] for row in profgraph.json(*arguments)["rows"]}
