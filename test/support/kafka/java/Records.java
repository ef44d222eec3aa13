import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Reads and writes records with Kafka's own consumer and producer. */
class Records {
  private static final long STALL_NANOS = 60_000_000_000L;
  private final String bootstrap;

  Records(String bootstrap) {
    this.bootstrap = bootstrap;
  }

  /** Streams a topic up to its present end, in the frames that record-frames.js reads. */
  void read(JsonNode request, OutputStream out) throws Exception {
    String topic = request.get("topic").asText();
    Map<String, Object> config = Map.of(
        "bootstrap.servers", bootstrap,
        "isolation.level", request.path("readCommitted").asBoolean() ? "read_committed" : "read_uncommitted",
        "allow.auto.create.topics", false,
        "auto.offset.reset", "earliest",
        "fetch.max.wait.ms", 10,
        "receive.buffer.bytes", -1,
        "max.poll.records", 10_000);
    try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      var partitions = consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
      if (partitions.isEmpty()) throw new IllegalArgumentException("No such topic: " + topic);
      consumer.assign(partitions);
      var unread = new HashMap<>(consumer.endOffsets(partitions));
      var frames = new Frames(out);
      for (long progressAt = System.nanoTime(); ; ) {
        unread.entrySet().removeIf(end -> consumer.position(end.getKey()) >= end.getValue());
        if (unread.isEmpty()) break;
        var polled = consumer.poll(Duration.ofMillis(50));
        for (var record : polled) frames.add(record);
        if (!polled.isEmpty()) progressAt = System.nanoTime();
        if (System.nanoTime() - progressAt > STALL_NANOS) throw new TimeoutException("Still unread: " + unread);
      }
      frames.end();
    }
  }

  /** Sends records with the producer's default partitioner, and returns where each one went. */
  Object produce(JsonNode request) throws Exception {
    String topic = request.get("topic").asText();
    Map<String, Object> config = Map.of("bootstrap.servers", bootstrap);
    try (var producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      var sent = new ArrayList<Future<RecordMetadata>>();
      for (JsonNode record : request.get("records")) {
        sent.add(producer.send(
            new ProducerRecord<>(topic, record.path("key").binaryValue(), record.path("value").binaryValue())));
      }
      List<Object> places = new ArrayList<>();
      for (var outcome : sent) places.add(Map.of("partition", outcome.get().partition(), "offset", outcome.get().offset()));
      return places;
    }
  }

  /** A frame is a length and one record. Length 0 ends the stream, so that a cut one is noticed. */
  private static class Frames {
    private final OutputStream out;
    private ByteBuffer buffer = ByteBuffer.allocate(1 << 16);

    Frames(OutputStream out) {
      this.out = out;
    }

    void add(ConsumerRecord<byte[], byte[]> record) throws IOException {
      Header[] headers = record.headers().toArray();
      int size = 24 + size(record.key()) + size(record.value());
      for (Header header : headers) size += size(name(header)) + size(header.value());
      reserve(4 + size);
      buffer.putInt(size).putInt(record.partition()).putDouble(record.offset()).putDouble(record.timestamp());
      put(record.key());
      put(record.value());
      buffer.putInt(headers.length);
      for (Header header : headers) {
        put(name(header));
        put(header.value());
      }
    }

    void end() throws IOException {
      reserve(4);
      out.write(buffer.putInt(0).array(), 0, buffer.position());
    }

    private void reserve(int bytes) throws IOException {
      if (buffer.remaining() >= bytes) return;
      out.write(buffer.array(), 0, buffer.position());
      buffer = bytes > buffer.capacity() ? ByteBuffer.allocate(bytes) : buffer.clear();
    }

    private void put(byte[] bytes) {
      if (bytes == null) buffer.putInt(-1);
      else buffer.putInt(bytes.length).put(bytes);
    }

    private static int size(byte[] bytes) {
      return 4 + (bytes == null ? 0 : bytes.length);
    }

    private static byte[] name(Header header) {
      return header.key().getBytes(StandardCharsets.UTF_8);
    }
  }
}
