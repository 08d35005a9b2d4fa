// Counts primes on several goroutines and keeps their digits: a small program to profile.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"strconv"
	"sync"
)

const workers, limit = 4, 3_000_000

func divides(divisor, n int) bool { return n%divisor == 0 }

func isPrime(n int) bool {
	for divisor := 2; divisor*divisor <= n; divisor++ {
		if divides(divisor, n) {
			return false
		}
	}
	return n > 1
}

func search(from, to int) (found []string) {
	for n := from; n < to; n++ {
		if isPrime(n) {
			found = append(found, strconv.Itoa(n))
		}
	}
	return found
}

func searchAll() (all []string) {
	var done sync.WaitGroup
	var lock sync.Mutex
	for worker := 0; worker < workers; worker++ {
		done.Add(1)
		go func(from int) {
			defer done.Done()
			found := search(from, from+limit/workers)
			lock.Lock()
			defer lock.Unlock()
			all = append(all, found...)
		}(worker * limit / workers)
	}
	done.Wait()
	return all
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	check(err)
	return file
}

func main() {
	runtime.MemProfileRate = 16 * 1024
	check(pprof.StartCPUProfile(create("primes.cpu.pb.gz")))
	primes := searchAll()
	sort.Strings(primes)
	pprof.StopCPUProfile()

	runtime.GC()
	check(pprof.WriteHeapProfile(create("primes.heap.pb.gz")))
	fmt.Println(len(primes), "primes; in the order of their digits the last is", primes[len(primes)-1])
}
