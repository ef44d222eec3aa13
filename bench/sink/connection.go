package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"log"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxRequestBytes = 100 << 20

// serve answers one connection's requests in order. One buffer holds each request in turn.
func (b *broker) serve(connection net.Conn) {
	defer connection.Close()
	b.openConnections.Add(1)
	defer b.openConnections.Add(-1)
	input := bufio.NewReader(connection)
	var size [4]byte
	var frame, reply []byte
	for {
		if _, err := io.ReadFull(input, size[:]); err != nil {
			return
		}
		length := int(binary.BigEndian.Uint32(size[:]))
		if length > maxRequestBytes {
			log.Printf("sink: refusing a request of %d bytes", length)
			return
		}
		if cap(frame) < length {
			frame = make([]byte, 2*length)
		}
		if _, err := io.ReadFull(input, frame[:length]); err != nil {
			return
		}
		var ok bool
		if reply, ok = b.answerFrame(connection, frame[:length], reply[:0]); !ok {
			return
		}
		if _, err := connection.Write(reply); err != nil {
			return
		}
	}
}

func (b *broker) answerFrame(connection net.Conn, frame, reply []byte) ([]byte, bool) {
	header := kbin.Reader{Src: frame}
	key, version, correlationID := kmsg.Key(header.Int16()), header.Int16(), header.Int32()
	header.NullableString()

	var response kmsg.Response
	newest, known := newestVersions[key]
	switch {
	case known && version <= newest:
		request := key.Request()
		request.SetVersion(version)
		if request.IsFlexible() {
			kmsg.SkipTags(&header)
		}
		// Decoding copies no records: they stay slices of the frame.
		if err := request.ReadFrom(header.Src); err != nil {
			log.Printf("sink: bad %s request: %v", key.Name(), err)
			return nil, false
		}
		if response = b.answer(connection, request); response == nil {
			return reply, true
		}
		response.SetVersion(version)
	case key == kmsg.ApiVersions:
		refusal := apiVersions()
		refusal.ErrorCode = unsupportedVersion
		response = refusal
	default:
		log.Printf("sink: %s v%d is not served", key.Name(), version)
		return nil, false
	}

	reply = kbin.AppendInt32(kbin.AppendInt32(reply, 0), correlationID)
	if response.IsFlexible() && key != kmsg.ApiVersions {
		reply = append(reply, 0)
	}
	reply = response.AppendTo(reply)
	binary.BigEndian.PutUint32(reply, uint32(len(reply)-4))
	return reply, true
}
