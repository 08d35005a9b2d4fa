// Work for a profiler: checks the types of a standard package and its imports, from source, and
// writes the profile of its allocations.
package main

import (
	"go/build"
	"go/importer"
	"go/token"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
)

func main() {
	runtime.MemProfileRate = 256
	build.Default.CgoEnabled = false
	if _, err := importer.ForCompiler(token.NewFileSet(), "source", nil).Import("net/http"); err != nil {
		log.Fatal(err)
	}
	runtime.GC()
	out, err := os.Create(os.Args[1])
	if err == nil {
		err = pprof.Lookup("allocs").WriteTo(out, 0)
	}
	if err != nil {
		log.Fatal(err)
	}
}
