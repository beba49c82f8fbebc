// SPDX-License-Identifier: GPL-2.0-only

// A thousand goroutines, whose stacks move, each allocate once through cgo.
package main

// #include <stdlib.h>
import "C"

import "sync"

//go:noinline
func allocate(depth int) {
	if depth > 0 {
		allocate(depth - 1)
	} else {
		C.malloc(100)
	}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 1000; i++ {
		group.Add(1)
		go func(depth int) {
			defer group.Done()
			allocate(depth)
		}(i % 200)
	}
	group.Wait()
}
