# The cProfile dump that ./dev demo shows, and the listing of another run.
python=${PYTHON:-/usr/bin/python3}
"$python" -m cProfile -o "$SAMPLES/wordcount.prof" wordcount.py
"$python" -m cProfile -s cumulative wordcount.py >"$SAMPLES/wordcount.print-stats.txt"
