package values

import "fmt"

// Count returns n with the words for one thing, or for any other number of them.
func Count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
