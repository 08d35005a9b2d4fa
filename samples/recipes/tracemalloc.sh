# What is still allocated after the words of a short text have been counted.
python=${PYTHON:-/usr/bin/python3}
cat >snapshot.py <<'PYTHON'
import random
import sys
import tracemalloc

import wordcount

tracemalloc.start(25)
text = wordcount.make_text(random.Random(1), 1500)
counts = wordcount.count_words(text)
common = counts.most_common(400)
tracemalloc.take_snapshot().dump(sys.argv[1])
PYTHON
"$python" snapshot.py "$SAMPLES/wordcount.tracemalloc"
