// The sink acknowledges and counts records, and keeps none, so that a benchmark shows the client's own cost.
// It listens on loopback, answers each command on its input with a line of JSON, and ends with its input.
package main

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"flag"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func selfSigned() (tls.Certificate, string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "sink"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key))
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(text)
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func main() {
	useTLS := flag.Bool("tls", false, "speak TLS, with a new self-signed certificate")
	roundTripMs := flag.Int("round-trip-ms", 0, "stand behind a proxy that adds this round trip")
	flag.Parse()

	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	certificate, certificateText := selfSigned()
	if *useTLS {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
	}
	front := listener
	if *roundTripMs > 0 {
		front = must(net.Listen("tcp", "127.0.0.1:0"))
		go proxy(front, listener.Addr().String(), time.Duration(*roundTripMs)*time.Millisecond)
	}
	broker := &broker{port: int32(front.Addr().(*net.TCPAddr).Port), topics: map[string]*topic{}}
	go func() {
		for {
			go broker.serve(must(listener.Accept()))
		}
	}()

	replies := json.NewEncoder(os.Stdout)
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
		broker.Lock()
		switch words := strings.Fields(commands.Text()); words[0] {
		case "describe":
			replies.Encode(map[string]any{"address": front.Addr().String(), "certificate": certificateText})
		case "create":
			broker.topics[words[1]] = newTopic(must(strconv.Atoi(words[2])))
			replies.Encode(true)
		case "time":
			broker.topic(words[1]).isTimed = true
			replies.Encode(true)
		case "delays":
			replies.Encode(append([]int64{}, broker.topic(words[1]).delays...))
		case "count":
			topic := broker.topic(words[1])
			replies.Encode(map[string]any{
				"records":         topic.records(),
				"bytes":           topic.bytes,
				"batches":         topic.batches,
				"requests":        topic.requests,
				"connections":     len(topic.writers),
				"outOfSequence":   topic.outOfSequence,
				"openConnections": broker.openConnections.Load(),
				"cpuSeconds":      cpuSeconds(),
			})
		default:
			log.Fatalf("unknown command %q", words[0])
		}
		broker.Unlock()
	}
}
