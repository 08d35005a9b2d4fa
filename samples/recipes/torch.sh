# torch.profiler's trace of a training loop on the CPU. PYTHON names an interpreter that has torch.
cp "$SAMPLES/train.py" .
"${PYTHON:-python3}" train.py train.trace.json
# The trace names the machine that recorded it.
sed 's/"host_name": *"[^"]*"/"host_name": "localhost"/' train.trace.json |
    gzip -9 >"$SAMPLES/train.trace.json.gz"
