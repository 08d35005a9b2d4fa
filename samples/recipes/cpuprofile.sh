# V8's CPU profile of a node program.
cp "$SAMPLES/orders.js" .
node --cpu-prof --cpu-prof-name=orders.cpuprofile orders.js
install -m 644 orders.cpuprofile "$SAMPLES"
