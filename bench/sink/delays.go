package main

import (
	"bytes"
	"strconv"
	"time"
)

// A benchmark writes this mark into a line, and then the time in milliseconds since 1970.
var writtenMark = []byte("@written=")

const writtenDigits = 13

// delaysIn finds the marked lines of an uncompressed batch, and returns how many milliseconds ago each was written.
func delaysIn(batch []byte) (delays []int64) {
	now := time.Now().UnixMilli()
	for {
		_, rest, found := bytes.Cut(batch, writtenMark)
		if !found || len(rest) < writtenDigits {
			return delays
		}
		if written, err := strconv.ParseInt(string(rest[:writtenDigits]), 10, 64); err == nil {
			delays = append(delays, now-written)
		}
		batch = rest
	}
}
