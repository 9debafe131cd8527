package main

var sink int

// To a C compiler, main.cold would be a piece of main.
//
//go:noinline
func cold() {
	for i := 0; i < 100000000; i++ {
		sink = sink*31 + i
	}
}

//go:noinline
func outer() {
	cold()
	sink++
}

func main() {
	outer()
}
