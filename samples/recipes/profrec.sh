# The utilization of a job with several phases. Build profrec first.
cp "$SAMPLES/pipeline.py" .
"${BUILD_DIR:-$SAMPLES/../build}/bin/profrec" -o "$SAMPLES/pipeline.trace.bin" -- \
    "${PYTHON:-/usr/bin/python3}" pipeline.py
