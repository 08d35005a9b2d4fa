# py-spy's stacks, with the thread and the running lines. It is on PyPI and conda-forge.
python=${PYTHON:-/usr/bin/python3}
# py-spy can fail to wait for the program after it has written the file.
py-spy record --format raw --threads --rate 300 -o stacks.folded -- "$python" wordcount.py \
    >/dev/null || [ -s stacks.folded ]
cp stacks.folded "$SAMPLES/wordcount.folded"
