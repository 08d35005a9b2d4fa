# A frame-pointer recording, and the binary that names its frames:
#     profgraph samples/routes.perf.data --symfs samples/symfs
# Without optimization every function sets up its frame, so no caller is skipped.
cc -O0 -g routes.c -o routes -lm
perf record --quiet --no-buildid-cache -e cpu-clock:u -F 1000 -g -o routes.perf.data ./routes 15
install -m 644 routes.perf.data "$SAMPLES/routes.perf.data"
install -D -m 644 routes "$SAMPLES/symfs$PWD/routes"
