# Chrome traces: of clang compiling routes.c, and of wordcount.py under viztracer.
clang -O1 -c routes.c -ftime-trace -ftime-trace-granularity=200
cp routes.json "$SAMPLES/routes.clang-trace.json"

# Needs viztracer (conda-forge) in the Python that PYTHON names. Without file_info the trace holds
# no copies of source files.
"${PYTHON:-python3}" - <<'PYTHON'
import os
import viztracer
import wordcount

with viztracer.VizTracer(
    output_file=os.environ["SAMPLES"] + "/wordcount.viztracer.json",
    include_files=[os.getcwd()],
    ignore_c_function=True,
    min_duration=1000,
    file_info=False,
    verbose=0,
):
    wordcount.main()
PYTHON
