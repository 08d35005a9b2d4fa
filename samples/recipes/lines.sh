# A line profile of three functions, and its listing. Needs line_profiler.
python=${PYTHON:-/usr/bin/python3}
"$python" - "$SAMPLES" <<'PYTHON'
import sys

from line_profiler import LineProfiler

import wordcount

profiler = LineProfiler(wordcount.main, wordcount.distance, wordcount.stem)
profiler.runcall(wordcount.main)
profiler.dump_stats(f"{sys.argv[1]}/wordcount.lprof")
with open(f"{sys.argv[1]}/wordcount.line-profiler.txt", "w") as listing:
    profiler.print_stats(listing, output_unit=1e-6)
PYTHON
