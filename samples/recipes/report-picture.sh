# The picture of the HTML report in the README. It needs a build and Chromium.
root=$SAMPLES/..
build=${BUILD_DIR:-$root/build}
cp "$SAMPLES/wordcount.prof" .
"$build/bin/profgraph" wordcount.prof -o report.html
flags=(--headless)
[ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
chromium "${flags[@]}" --disable-gpu --disable-background-networking --hide-scrollbars \
    --disable-component-update --disable-sync --disable-quic --no-first-run \
    --user-data-dir="$PWD/chromium" --window-size=1100,580 --force-device-scale-factor=1.5 \
    --screenshot="$root/docs/images/report.png" "file://$PWD/report.html#tab=flame&fn=2"
