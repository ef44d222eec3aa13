// Drives franz-go. See ../protocol.ts.
package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const chunk = 1000

type fields map[string]string

func (f fields) number(name string) int {
	value, _ := strconv.Atoi(f[name])
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type client struct {
	producer       *kgo.Client
	keys, values   [][]byte
	traceIDs       [][]byte
	index, rate    int
	pooled, copies bool
}

func open(job fields) *client {
	c := &client{rate: job.number("rate"), pooled: job["pool"] == "true", copies: job["copy"] == "true"}
	file, err := os.ReadFile(job["data"])
	check(err)
	// Go hands a string to franz-go without a copy, so strings and bytes cost the same.
	for line := range bytes.Lines(file) {
		parts := bytes.SplitN(line[:len(line)-1], []byte{'\t'}, 3)
		c.values = append(c.values, parts[2])
		if job["text"] != "" {
			c.keys, c.traceIDs = append(c.keys, parts[0]), append(c.traceIDs, parts[1])
		}
	}

	c.producer, err = kgo.NewClient(options(job)...)
	check(err)
	return c
}

var codecs = map[string]kgo.CompressionCodec{
	"":     kgo.NoCompression(),
	"lz4":  kgo.Lz4Compression(),
	"zstd": kgo.ZstdCompression(),
}

const defaultGCPercent = 100

// options leaves whatever the job does not name at its default. Acks all and idempotence are defaults.
func options(job fields) []kgo.Opt {
	chosen := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(job["brokers"], ",")...),
		kgo.DefaultProduceTopic(job["topic"]),
		kgo.DisableClientMetrics(),
		kgo.ProducerBatchCompression(codecs[job["compression"]]),
	}
	debug.SetGCPercent(defaultGCPercent)
	for name := range job {
		switch number := job.number(name); name {
		case "gcPercent":
			debug.SetGCPercent(number)
		case "batchBytes":
			chosen = append(chosen, kgo.ProducerBatchMaxBytes(int32(number)))
		case "stickyBytes":
			chosen = append(chosen, kgo.RecordPartitioner(kgo.UniformBytesPartitioner(number, true, true, nil)))
		case "lingerMs":
			chosen = append(chosen, kgo.ProducerLinger(time.Duration(number)*time.Millisecond))
		case "bufferedRecords":
			chosen = append(chosen, kgo.MaxBufferedRecords(number))
		case "caFile":
			text, err := os.ReadFile(job[name])
			check(err)
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(text)
			chosen = append(chosen, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
		}
	}
	return chosen
}

var records = sync.Pool{New: func() any { return new(kgo.Record) }}

func (c *client) finish(record *kgo.Record, err error) {
	check(err)
	if c.pooled {
		records.Put(record)
	}
}

// A pooled record keeps its headers and its copy of the value, so that it costs no allocation.
func (c *client) send(done func(*kgo.Record, error)) {
	var record *kgo.Record
	if c.pooled {
		record = records.Get().(*kgo.Record)
		*record = kgo.Record{Value: record.Value[:0], Headers: record.Headers[:0]}
	} else {
		record = new(kgo.Record)
	}
	if c.copies {
		record.Value = append(record.Value, c.values[c.index]...)
	} else {
		record.Value = c.values[c.index]
	}
	if c.keys != nil {
		record.Key = c.keys[c.index]
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: "trace-id", Value: c.traceIDs[c.index]})
	}
	c.producer.Produce(context.Background(), record, done)
	if c.index++; c.index == len(c.values) {
		c.index = 0
	}
}

func (c *client) sendUntil(end time.Time) (sent int) {
	finish := c.finish
	for ; time.Now().Before(end); sent += chunk {
		for range chunk {
			c.send(finish)
		}
	}
	return sent
}

func (c *client) sendPaced(latenciesMs []float64, start time.Time) (sent int) {
	for ; sent < len(latenciesMs); time.Sleep(time.Millisecond) {
		due := min(len(latenciesMs), int(time.Since(start).Seconds()*float64(c.rate)))
		for ; sent < due; sent++ {
			slot, called := sent, time.Now()
			c.send(func(record *kgo.Record, err error) {
				latenciesMs[slot] = time.Since(called).Seconds() * 1000
				c.finish(record, err)
			})
		}
	}
	return sent
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func (c *client) run(ms int) map[string]any {
	latenciesMs := make([]float64, c.rate*ms/1000)
	cpuBefore, start := cpuSeconds(), time.Now()
	var sent int
	if c.rate > 0 {
		sent = c.sendPaced(latenciesMs, start)
	} else {
		sent = c.sendUntil(start.Add(time.Duration(ms) * time.Millisecond))
	}
	check(c.producer.Flush(context.Background()))
	return map[string]any{
		"acknowledged": sent,
		"seconds":      time.Since(start).Seconds(),
		"cpuSeconds":   cpuSeconds() - cpuBefore,
		"latenciesMs":  latenciesMs,
	}
}

func version() string {
	build, _ := debug.ReadBuildInfo()
	for _, module := range build.Deps {
		if module.Path == "github.com/twmb/franz-go" {
			return strings.TrimPrefix(module.Version, "v") + " on " + runtime.Version()
		}
	}
	return "unknown"
}

func main() {
	var current *client
	replies := json.NewEncoder(os.Stdout)
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
		words, given := strings.Split(commands.Text(), "\t"), fields{}
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			given[name] = value
		}
		if words[0] != "open" {
			check(replies.Encode(current.run(given.number("ms"))))
			continue
		}
		if current != nil {
			current.producer.Close()
		}
		records = sync.Pool{New: records.New}
		current = open(given)
		check(replies.Encode(map[string]string{"version": version()}))
	}
}
