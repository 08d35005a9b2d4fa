# A sampled profile from py-spy and an evented one from pyinstrument. Both must be on the PATH.
python=${PYTHON:-/usr/bin/python3}
py-spy record --format speedscope --rate 250 -o "$SAMPLES/wordcount.py-spy.speedscope.json" \
    -- "$python" wordcount.py
pyinstrument --renderer speedscope -o "$SAMPLES/wordcount.pyinstrument.speedscope.json" wordcount.py
