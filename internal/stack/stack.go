// Package stack saves a short-lived process the growing of its stacks.
package stack

// Grow gives the goroutine 32 KB of stack in one step, while little is on it. To double
// it from deep in SQLite or a parser, the runtime would have to page in the tables of
// every function on the way, which took a twenty-fifth of a hook's time.
func Grow() { reserve(false) }

//go:noinline
func reserve(touch bool) {
	if touch { // the frame has the room even if this never runs
		var room [24 << 10]byte
		keep(room[:])
	}
}

//go:noinline
func keep([]byte) {}
