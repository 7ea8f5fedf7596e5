// Spends its time in each state that is special to Go. The length of $ROUNDS is the number of rounds.
package main

import (
	"runtime"
	"syscall"
	"time"
)

type block struct{ words [40]uint64 }

var (
	sink       int
	from, to   block
	nowhere    *int
	keep       [64][]byte
	dictionary = map[int]int{}
)

func inner(x int) int { return x*33 + x>>3 }

func inlined(x int) int { return inner(x) ^ inner(x+sink) }

//go:noinline
func leaf(x int) int {
	for i := 0; i < 20; i++ {
		x = inlined(x)
	}
	return x
}

//go:noinline
func middle(x int) int { return leaf(x) + 1 }

//go:noinline
func outer(x int) int { return middle(x) + 1 }

//go:noinline
func copier() { to = from }

//go:noinline
func large(x int) int {
	var words [9001]int
	words[x&63] = x
	return words[sink&63] + middle(x)
}

//go:noinline
func descend(depth int) int {
	var words [20]int
	words[depth%20] = depth
	if depth == 0 {
		return 0
	}
	return descend(depth-1) + words[sink&15]
}

//go:noinline
func tracer() {
	var callers [8]uintptr
	sink += runtime.Callers(0, callers[:])
}

//go:noinline
func fault() int { return *nowhere }

//go:noinline
func rescuer() {
	defer func() {
		recover()
		for i := 0; i < 200; i++ {
			sink += outer(i)
		}
	}()
	sink += fault()
}

// A defer in a loop is not open-coded.
//
//go:noinline
func loopingRescuer(count int) {
	for i := 0; i < count; i++ {
		defer func() { recover() }()
	}
	sink += fault()
}

//go:noinline
func clock() { sink += time.Now().Nanosecond() }

//go:noinline
func allocate(i int) {
	keep[i%len(keep)] = make([]byte, 100+i%500)
	dictionary[i%999]++
}

func round(done chan int) {
	for i := 0; i < 20000; i++ {
		sink += outer(i)
		copier()
		allocate(i)
	}
	for i := 0; i < 300; i++ {
		go func() { done <- descend(12) }()
		sink += <-done + large(i)
		for j := 0; j < 10; j++ {
			clock()
		}
		tracer()
	}
	for i := 0; i < 100; i++ {
		rescuer()
		loopingRescuer(2)
	}
}

func main() {
	rounds, _ := syscall.Getenv("ROUNDS")
	done := make(chan int)
	for range rounds {
		round(done)
	}
}
