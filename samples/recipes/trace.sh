# A program that records itself, linked with the library that `./dev build` made.
cp "$SAMPLES/sieve.c" .
lib=$SAMPLES/../build/lib
cc -O2 -I"$SAMPLES/../libanalysis/include" -o sieve sieve.c -L"$lib" -lanalysis
LD_LIBRARY_PATH=$lib PROFKIT_TRACE=trace.bin ./sieve >/dev/null
cp trace.bin "$SAMPLES/sieve.trace.bin"
