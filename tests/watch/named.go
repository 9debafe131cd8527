// Names of each kind that Go has, touched a known number of times.
package main

import "unicode/utf8"

type account struct {
	ID      int32
	Balance int64
}

var (
	counter int64
	config  account
	current *account
	history []int16
	letters = []byte("é")
)

//go:noinline
func (a *account) deposit(amount int64) { a.Balance += amount }

// Its stack has to grow several times.
//
//go:noinline
func descend(depth int) {
	var ballast [1024]int64
	ballast[depth] = 1
	if depth > 1 {
		descend(depth - 1)
	}
	counter += ballast[depth]
}

func small() { config.ID-- }

//go:noinline
func generic[T any](value T) T { return value }

func main() {
	current = new(account)
	history = make([]int16, 3)
	descend(10)
	small()
	current.deposit(generic[int64](5))
	history[2] = int16(utf8.RuneCount(letters))
}
