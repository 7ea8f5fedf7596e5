// Go calls C, which calls Go again. As a shared library, it is called by a C program instead.
package main

// long c_caller(long x);
import "C"

//go:noinline
func spin(x int) int {
	for i := 0; i < 20000; i++ {
		x = x*33 + i
	}
	return x
}

//export callback
func callback(x C.long) C.long { return C.long(spin(int(x))) }

func main() {
	for i := 0; i < 3000; i++ {
		C.c_caller(C.long(spin(i)))
	}
}
