package main

import (
	"bytes"
	"io"
	"net"
	"time"
)

// How many reads of one connection may wait for their time. A producer has far fewer requests in flight.
const heldReads = 1024

type heldRead struct {
	due  time.Time
	data []byte
}

// proxy forwards each connection to target, and holds whatever comes back for one round trip.
func proxy(listener net.Listener, target string, roundTrip time.Duration) {
	for {
		client, broker := must(listener.Accept()), must(net.Dial("tcp", target))
		held := make(chan heldRead, heldReads)
		go func() {
			io.Copy(broker, client)
			broker.Close()
		}()
		go func() {
			defer close(held)
			for buffer := make([]byte, 1<<16); ; {
				length, err := broker.Read(buffer)
				if err != nil {
					return
				}
				held <- heldRead{time.Now().Add(roundTrip), bytes.Clone(buffer[:length])}
			}
		}()
		go func() {
			defer client.Close()
			for read := range held {
				time.Sleep(time.Until(read.due))
				client.Write(read.data)
			}
		}()
	}
}
