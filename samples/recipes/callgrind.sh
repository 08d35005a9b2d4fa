# Instruction counts. Linked statically, the program spends none of them in the dynamic loader.
cc -O2 -g -static -o routes routes.c -lm
valgrind -q --tool=callgrind --callgrind-out-file=callgrind.out ./routes 1 >/dev/null
cp callgrind.out "$SAMPLES/routes.callgrind"
chmod 644 "$SAMPLES/routes.callgrind"
