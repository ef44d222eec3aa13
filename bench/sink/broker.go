package main

import (
	"crypto/md5"
	"encoding/binary"
	"math"
	"net"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	host               = "127.0.0.1"
	nodeID             = 1
	defaultPartitions  = 12
	unsupportedVersion = 35
)

// Offsets in a record batch's header.
const (
	producerIDOffset   = 43
	epochOffset        = 51
	baseSequenceOffset = 53
	recordCountOffset  = 57
)

var newestVersions = map[kmsg.Key]int16{
	kmsg.Produce:            12,
	kmsg.Fetch:              12, // Never served. librdkafka wants it listed before it writes v2 batches.
	kmsg.Metadata:           12,
	kmsg.FindCoordinator:    3,
	kmsg.ApiVersions:        4,
	kmsg.InitProducerID:     5,
	kmsg.AddPartitionsToTxn: 3,
	kmsg.EndTxn:             5,
}

// A stream is what Kafka numbers from 0: one producer's records, in one epoch, to one partition.
type stream struct {
	producerID uint64
	epoch      uint16
	partition  int32
}

type topic struct {
	nextOffsets                   []int64
	nextSequences                 map[stream]uint32
	bytes, batches, outOfSequence int64
	requests                      int64
	writers                       map[net.Conn]bool
	isTimed                       bool
	delays                        []int64
}

func newTopic(partitions int) *topic {
	return &topic{nextOffsets: make([]int64, partitions), nextSequences: map[stream]uint32{}, writers: map[net.Conn]bool{}}
}

// count reads only the batch's header, and returns its base offset.
func (t *topic) count(partition int32, batch []byte) int64 {
	records := binary.BigEndian.Uint32(batch[recordCountOffset:])
	sequence := binary.BigEndian.Uint32(batch[baseSequenceOffset:])
	from := stream{binary.BigEndian.Uint64(batch[producerIDOffset:]), binary.BigEndian.Uint16(batch[epochOffset:]), partition}
	if sequence != t.nextSequences[from] {
		t.outOfSequence++
	}
	t.nextSequences[from] = (sequence + records) & math.MaxInt32
	t.bytes += int64(len(batch))
	t.batches++
	if t.isTimed {
		t.delays = append(t.delays, delaysIn(batch)...)
	}
	t.nextOffsets[partition] += int64(records)
	return t.nextOffsets[partition] - int64(records)
}

func (t *topic) records() (total int64) {
	for _, offset := range t.nextOffsets {
		total += offset
	}
	return total
}

// broker is a cluster of one node. It refuses nothing, so a duplicate shows in the count.
type broker struct {
	sync.Mutex
	port            int32
	topics          map[string]*topic
	nextProducerID  int64
	openConnections atomic.Int32
}

func (b *broker) topic(name string) *topic {
	if b.topics[name] == nil {
		b.topics[name] = newTopic(defaultPartitions)
	}
	return b.topics[name]
}

// answer returns nil for a request that gets no response.
func (b *broker) answer(connection net.Conn, request kmsg.Request) kmsg.Response {
	b.Lock()
	defer b.Unlock()
	switch request := request.(type) {
	case *kmsg.ProduceRequest:
		if response := b.produce(connection, request); request.Acks != 0 {
			return response
		}
	case *kmsg.MetadataRequest:
		return b.metadata(request)
	case *kmsg.ApiVersionsRequest:
		return apiVersions()
	case *kmsg.FindCoordinatorRequest:
		return &kmsg.FindCoordinatorResponse{NodeID: nodeID, Host: host, Port: b.port}
	case *kmsg.InitProducerIDRequest:
		b.nextProducerID++
		return &kmsg.InitProducerIDResponse{ProducerID: b.nextProducerID}
	case *kmsg.AddPartitionsToTxnRequest:
		return addPartitions(request)
	case *kmsg.EndTxnRequest:
		return &kmsg.EndTxnResponse{ProducerID: request.ProducerID, ProducerEpoch: request.ProducerEpoch + 1}
	}
	return nil
}

func apiVersions() *kmsg.ApiVersionsResponse {
	response := &kmsg.ApiVersionsResponse{FinalizedFeaturesEpoch: 1}
	for key, newest := range newestVersions {
		response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: newest})
	}
	response.FinalizedFeatures = []kmsg.ApiVersionsResponseFinalizedFeature{
		{Name: "transaction.version", MinVersionLevel: 2, MaxVersionLevel: 2},
	}
	return response
}

func (b *broker) metadata(request *kmsg.MetadataRequest) kmsg.Response {
	response := kmsg.NewPtrMetadataResponse()
	response.Brokers = []kmsg.MetadataResponseBroker{{NodeID: nodeID, Host: host, Port: b.port}}
	response.ClusterID = kmsg.StringPtr("sink")
	response.ControllerID = nodeID
	replicas := []int32{nodeID}
	for _, asked := range request.Topics {
		if asked.Topic == nil {
			continue
		}
		described := kmsg.MetadataResponseTopic{Topic: asked.Topic, TopicID: md5.Sum([]byte(*asked.Topic))}
		for id := range b.topic(*asked.Topic).nextOffsets {
			partition := kmsg.MetadataResponseTopicPartition{Partition: int32(id), Leader: nodeID, Replicas: replicas, ISR: replicas}
			described.Partitions = append(described.Partitions, partition)
		}
		response.Topics = append(response.Topics, described)
	}
	return response
}

func (b *broker) produce(connection net.Conn, request *kmsg.ProduceRequest) kmsg.Response {
	response := kmsg.NewPtrProduceResponse()
	for _, sent := range request.Topics {
		topic := b.topic(sent.Topic)
		topic.writers[connection] = true
		topic.requests++
		outcomes := make([]kmsg.ProduceResponseTopicPartition, len(sent.Partitions))
		for i, batch := range sent.Partitions {
			outcomes[i].Default()
			outcomes[i].Partition = batch.Partition
			outcomes[i].BaseOffset = topic.count(batch.Partition, batch.Records)
		}
		response.Topics = append(response.Topics, kmsg.ProduceResponseTopic{Topic: sent.Topic, Partitions: outcomes})
	}
	return response
}

func addPartitions(request *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	response := kmsg.NewPtrAddPartitionsToTxnResponse()
	for _, asked := range request.Topics {
		added := kmsg.AddPartitionsToTxnResponseTopic{Topic: asked.Topic}
		for _, id := range asked.Partitions {
			added.Partitions = append(added.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: id})
		}
		response.Topics = append(response.Topics, added)
	}
	return response
}
