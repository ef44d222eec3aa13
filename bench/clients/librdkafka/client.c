/* Drives librdkafka. See ../protocol.ts. */
#define _GNU_SOURCE
#include <err.h>
#include <librdkafka/rdkafka.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CHUNK = 1000, MAX_RECORDS = 1 << 17, FLUSH_TIMEOUT_MS = 60000 };

struct record {
  char *key, *trace_id, *value; /* one allocation, which begins with the key */
  size_t key_length, trace_id_length, value_length;
};

static struct {
  rd_kafka_t *producer;
  rd_kafka_topic_t *topic;
  struct record records[MAX_RECORDS];
  size_t count, index;
  bool text, arrays;
  int flags; /* RD_KAFKA_MSG_F_COPY, or none: the values outlive their messages */
  long rate;
} client;

static double seconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static double now(void) { return seconds(CLOCK_MONOTONIC); }

/* A paced record carries the address of its send time, which becomes its latency. */
static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *message, void *unused) {
  if (message->err) errx(1, "%s", rd_kafka_err2str(message->err));
  double *slot = message->_private;
  if (slot) *slot = (now() - *slot) * 1000;
}

static void load(const char *path) {
  FILE *file = fopen(path, "r");
  if (!file) err(1, "%s", path);
  char *line = NULL;
  size_t capacity = 0;
  while (getline(&line, &capacity, file) > 0) {
    if (client.count == MAX_RECORDS) errx(1, "%s has too many lines", path);
    char *rest = strdup(line);
    char *key = strsep(&rest, "\t");
    char *trace_id = strsep(&rest, "\t");
    char *value = strsep(&rest, "\n");
    client.records[client.count++] =
        (struct record){key, trace_id, value, strlen(key), strlen(trace_id), strlen(value)};
  }
  free(line);
  fclose(file);
}

static void close_producer(void) {
  if (!client.producer) return;
  rd_kafka_topic_destroy(client.topic);
  rd_kafka_destroy(client.producer);
  for (size_t i = 0; i < client.count; i++) free(client.records[i].key);
  memset(&client, 0, sizeof client);
}

static void set(rd_kafka_conf_t *config, const char *name, const char *value) {
  char problem[512];
  if (rd_kafka_conf_set(config, name, value, problem, sizeof problem)) errx(1, "%s", problem);
}

static void open_producer(char *fields) {
  rd_kafka_conf_t *config = rd_kafka_conf_new();
  rd_kafka_conf_set_dr_msg_cb(config, on_delivery);
  set(config, "acks", "all");
  set(config, "enable.idempotence", "true");
  set(config, "enable.metrics.push", "false");
  set(config, "socket.nagle.disable", "true");
  set(config, "batch.num.messages", "1000000");

  const char *topic = NULL;
  for (char *value; (value = strsep(&fields, "\t"));) {
    char *name = strsep(&value, "=");
    if (strchr(name, '.')) set(config, name, value);
    else if (!strcmp(name, "brokers")) set(config, "bootstrap.servers", value);
    else if (!strcmp(name, "compression")) set(config, "compression.codec", value);
    else if (!strcmp(name, "topic")) topic = value;
    else if (!strcmp(name, "data")) load(value);
    else if (!strcmp(name, "text")) client.text = true;
    else if (!strcmp(name, "copy")) client.flags = RD_KAFKA_MSG_F_COPY;
    else if (!strcmp(name, "caFile")) set(config, "security.protocol", "ssl"), set(config, "ssl.ca.location", value);
    else if (!strcmp(name, "rate")) client.rate = atol(value);
    else if (!strcmp(name, "style")) client.arrays = !strcmp(value, "arrays");
    else errx(1, "librdkafka's driver has no field %s", name);
  }
  if (client.text && client.arrays) errx(1, "rd_kafka_produce_batch cannot carry headers");

  char problem[512];
  client.producer = rd_kafka_new(RD_KAFKA_PRODUCER, config, problem, sizeof problem);
  if (!client.producer) errx(1, "%s", problem);
  client.topic = rd_kafka_topic_new(client.producer, topic, NULL);
  printf("{\"version\":\"%s\"}\n", rd_kafka_version_str());
}

static struct record *next_record(void) {
  struct record *record = &client.records[client.index];
  if (++client.index == client.count) client.index = 0;
  return record;
}

static void wait_for_room(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) errx(1, "%s", rd_kafka_err2str(error));
  rd_kafka_poll(client.producer, 1);
}

static void send_one(double *slot) {
  struct record *record = next_record();
  if (!client.text) {
    while (rd_kafka_produce(client.topic, RD_KAFKA_PARTITION_UA, client.flags, record->value,
                            record->value_length, NULL, 0, slot))
      wait_for_room(rd_kafka_last_error());
    return;
  }
  rd_kafka_resp_err_t error;
  while ((error = rd_kafka_producev(client.producer, RD_KAFKA_V_RKT(client.topic),
                                    RD_KAFKA_V_MSGFLAGS(client.flags),
                                    RD_KAFKA_V_KEY(record->key, record->key_length),
                                    RD_KAFKA_V_VALUE(record->value, record->value_length),
                                    RD_KAFKA_V_HEADER("trace-id", record->trace_id, record->trace_id_length),
                                    RD_KAFKA_V_END)))
    wait_for_room(error);
}

static void send_array(void) {
  static rd_kafka_message_t messages[CHUNK];
  for (int i = 0; i < CHUNK; i++) {
    struct record *record = next_record();
    messages[i] = (rd_kafka_message_t){.payload = record->value, .len = record->value_length};
  }
  /* A full queue refuses the rest of the array. */
  for (int sent = 0;;) {
    sent += rd_kafka_produce_batch(client.topic, RD_KAFKA_PARTITION_UA, client.flags, messages + sent,
                                   CHUNK - sent);
    if (sent == CHUNK) return;
    wait_for_room(messages[sent].err);
  }
}

static long send_until(double end) {
  long sent = 0;
  for (; now() < end; sent += CHUNK) {
    if (client.arrays) send_array();
    else for (int i = 0; i < CHUNK; i++) send_one(NULL);
    rd_kafka_poll(client.producer, 0);
  }
  return sent;
}

static long send_paced(double *latencies_ms, long total, double start) {
  for (long sent = 0; sent < total;) {
    double tick = now();
    for (; sent < total && sent < (tick - start) * client.rate; sent++) {
      latencies_ms[sent] = now();
      send_one(&latencies_ms[sent]);
    }
    while (now() < tick + 0.001) rd_kafka_poll(client.producer, 1);
  }
  return total;
}

static void run(long ms) {
  long paced = client.rate * ms / 1000;
  double *latencies_ms = calloc(paced, sizeof(double));
  double cpu_before = seconds(CLOCK_PROCESS_CPUTIME_ID), start = now();
  long sent = paced ? send_paced(latencies_ms, paced, start) : send_until(start + ms / 1e3);
  if (rd_kafka_flush(client.producer, FLUSH_TIMEOUT_MS)) errx(1, "the flush timed out");
  printf("{\"acknowledged\":%ld,\"seconds\":%f,\"cpuSeconds\":%f,\"latenciesMs\":[", sent, now() - start,
         seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
  for (long i = 0; i < paced; i++) printf(i ? ",%f" : "%f", latencies_ms[i]);
  puts("]}");
  free(latencies_ms);
}

int main(void) {
  char line[8192];
  while (fgets(line, sizeof line, stdin)) {
    line[strcspn(line, "\n")] = 0;
    long ms;
    if (sscanf(line, "run ms=%ld", &ms) == 1) {
      run(ms);
    } else {
      close_producer();
      open_producer(strchr(line, '\t') + 1);
    }
    fflush(stdout);
  }
  close_producer();
}
