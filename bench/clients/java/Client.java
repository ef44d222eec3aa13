import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.management.OperatingSystemMXBean;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.kafka.common.utils.internals.AppInfoParser;

/** Drives Apache Kafka's own producer. See ../protocol.ts. */
public final class Client {
  private static final int CHUNK = 1000;
  private static final OperatingSystemMXBean SYSTEM =
      ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);

  private final KafkaProducer<Object, Object> producer;
  private final String topic;
  private final Object[] keys;
  private final Object[] values;
  private final String[] traceIds;
  private final long transactionNanos;
  private final int rate;
  private int index;

  private Client(Map<String, String> job) throws IOException {
    boolean text = job.containsKey("text");
    topic = job.get("topic");
    transactionNanos = Long.parseLong(job.getOrDefault("transactionMs", "0")) * 1_000_000;
    rate = Integer.parseInt(job.getOrDefault("rate", "0"));

    List<String> lines = Files.readAllLines(Path.of(job.get("data")));
    keys = new Object[lines.size()];
    values = new Object[lines.size()];
    traceIds = new String[lines.size()];
    for (int i = 0; i < values.length; i++) {
      String[] parts = lines.get(i).split("\t", 3);
      keys[i] = text ? parts[0] : null;
      traceIds[i] = text ? parts[1] : null;
      values[i] = text ? parts[2] : parts[2].getBytes(UTF_8);
    }

    producer = new KafkaProducer<>(configuration(job));
    if (transactionNanos > 0) producer.initTransactions();
    producer.partitionsFor(topic);
  }

  private static Map<String, Object> configuration(Map<String, String> job) {
    Map<String, Object> config = new HashMap<>();
    Class<?> serializer = job.containsKey("text") ? StringSerializer.class : ByteArraySerializer.class;
    config.put("bootstrap.servers", job.get("brokers"));
    config.put("key.serializer", serializer);
    config.put("value.serializer", serializer);
    config.put("acks", "all");
    config.put("enable.idempotence", true);
    config.put("enable.metrics.push", false);
    config.put("send.buffer.bytes", -1);
    config.put("compression.type", job.getOrDefault("compression", "none"));
    if (job.containsKey("transactionMs")) config.put("transactional.id", UUID.randomUUID().toString());
    if (job.containsKey("caFile")) {
      config.put("security.protocol", "SSL");
      config.put("ssl.truststore.type", "PEM");
      config.put("ssl.truststore.location", job.get("caFile"));
    }
    job.forEach((name, value) -> {
      if (name.contains(".")) config.put(name, value);
    });
    return config;
  }

  private static void check(RecordMetadata metadata, Exception error) {
    if (error == null) return;
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  private void send(Callback callback) {
    ProducerRecord<Object, Object> record = new ProducerRecord<>(topic, keys[index], values[index]);
    if (traceIds[index] != null) record.headers().add("trace-id", traceIds[index].getBytes(UTF_8));
    producer.send(record, callback);
    if (++index == values.length) index = 0;
  }

  private long sendUntil(long endNanos) {
    long sent = 0;
    for (; System.nanoTime() < endNanos; sent += CHUNK) {
      for (int i = 0; i < CHUNK; i++) send(Client::check);
    }
    return sent;
  }

  private long transactUntil(long endNanos) {
    long sent = 0;
    while (System.nanoTime() < endNanos) {
      producer.beginTransaction();
      sent += sendUntil(Math.min(endNanos, System.nanoTime() + transactionNanos));
      producer.commitTransaction();
    }
    return sent;
  }

  private long sendPaced(double[] latenciesMs, long startNanos) {
    for (int sent = 0; sent < latenciesMs.length; LockSupport.parkNanos(1_000_000)) {
      double due = Math.min(latenciesMs.length, (System.nanoTime() - startNanos) / 1e9 * rate);
      for (; sent < due; sent++) {
        int slot = sent;
        long calledNanos = System.nanoTime();
        send((metadata, error) -> {
          check(metadata, error);
          latenciesMs[slot] = (System.nanoTime() - calledNanos) / 1e6;
        });
      }
    }
    return latenciesMs.length;
  }

  private String run(long ms) {
    double[] latenciesMs = new double[(int) (rate * ms / 1000)];
    long cpuBefore = SYSTEM.getProcessCpuTime();
    long startNanos = System.nanoTime();
    long endNanos = startNanos + ms * 1_000_000;
    long sent;
    if (rate > 0) sent = sendPaced(latenciesMs, startNanos);
    else if (transactionNanos > 0) sent = transactUntil(endNanos);
    else sent = sendUntil(endNanos);
    producer.flush();
    double seconds = (System.nanoTime() - startNanos) / 1e9;
    double cpuSeconds = (SYSTEM.getProcessCpuTime() - cpuBefore) / 1e9;
    return "{\"acknowledged\":%s,\"seconds\":%s,\"cpuSeconds\":%s,\"latenciesMs\":%s}"
        .formatted(sent, seconds, cpuSeconds, Arrays.toString(latenciesMs));
  }

  public static void main(String[] arguments) throws IOException {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Client client = null;
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split("\t");
      Map<String, String> fields = new HashMap<>();
      for (int i = 1; i < words.length; i++) {
        String[] field = words[i].split("=", 2);
        fields.put(field[0], field[1]);
      }
      if (words[0].equals("open")) {
        if (client != null) client.producer.close();
        client = new Client(fields);
        System.out.println("{\"version\":\"%s on JDK %s\"}"
            .formatted(AppInfoParser.getVersion(), Runtime.version().feature()));
      } else {
        System.out.println(client.run(Long.parseLong(fields.get("ms"))));
      }
    }
    if (client != null) client.producer.close();
  }
}
