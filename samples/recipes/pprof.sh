# Go's CPU and heap profiles of one run.
cp "$SAMPLES/primes.go" .
GOPROXY=off go build -trimpath -o primes primes.go
./primes
cp primes.cpu.pb.gz primes.heap.pb.gz "$SAMPLES"
