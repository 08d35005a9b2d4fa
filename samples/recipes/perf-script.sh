# Call chains with their source lines. Frame pointers would lose the caller of a small leaf.
cc -O2 -g -o routes routes.c -lm
perf record -q -e cpu-clock:u -F 499 --call-graph dwarf -o script.data ./routes 25 >/dev/null
perf script -i script.data -F +pid,+srcline >"$SAMPLES/routes.perf-script.txt"
