# The picture of utilization in the manual. It needs a build, and looks best on an idle machine.
root=$SAMPLES/..
build=${BUILD_DIR:-$root/build}
cc -O2 -pthread -I"$root/libanalysis/include" "$SAMPLES/pipeline.c" -o pipeline \
    -L"$build/lib" -Wl,-rpath,"$build/lib" -lanalysis
"$build/bin/profrec" --interval 100ms -o trace.bin -- ./pipeline
"$build/bin/profplot" trace.bin --series '^(cpu|memory|process\.(cpu|rss|read|write)$)' \
    --size 1000 --dpi 144 -o "$root/docs/images/util.png"
