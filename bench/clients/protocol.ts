/**
 * Every client, in whatever language, is a process that takes commands on its input, one a line, and
 * answers each with a line of JSON. A command is a word and then `name=value` fields, all parted by tabs.
 *
 * `open` replaces the producer with one made from a Job and the client's own Settings, and answers with
 * `{ version }`. `run` takes a Limit, sends, waits for every acknowledgement, and answers with a Run.
 * A record that fails ends the process.
 */
export interface Job {
  brokers: string;
  /** For millrace this may be several names, parted by commas, which get a record each in turn. */
  topic: string;
  /** A file of `key<TAB>trace id<TAB>value` lines, to be sent round and round. */
  data: string;
  /**
   * Keys and values are the language's strings, and each record has its trace id in the header `trace-id`.
   * Without this, a record is a value of bytes and nothing else.
   */
  text?: boolean;
  /** The drivers of Java, franz-go and librdkafka know lz4 and zstd, and those of the Node peers none. */
  compression?: 'none' | 'gzip' | 'snappy' | 'lz4' | 'zstd';
  caFile?: string;
  /** franz-go and librdkafka copy each value, as the others always do, so that the caller could reuse it. */
  copy?: true;
  /** Commit a transaction this often. */
  transactionMs?: number;
  /** Send this many records a second, those due each millisecond together, and time each one. */
  rate?: number;
  /** Node only: this many callers each await one call after another. */
  callers?: number;
  /** Node only: what such a call is. The default is a send of one record. A transaction also has one. */
  awaited?: 'batch' | 'transaction';
  /** Node only: the callers are the handlers of an HTTP server, whose port `open` answers with. */
  http?: boolean;
  /** Node only: send from this many worker threads. */
  threads?: number;
  /** millrace only: every record has the header `source: checkout` in place of its trace id. */
  header?: 'constant';
  /** millrace only: the call that takes the records. The default is `tryAppend`, or `producer.send` if it is awaited. */
  call?: 'tryAppendMany' | 'callback' | 'sendBatch' | 'kafkajs';
  /** millrace only: a function of the user's that runs for each record, and does as little as it can. */
  hook?: 'serializer' | 'interceptor' | 'partitioner';
  /** millrace only: the folder of the built checkout to load. The default is this one. */
  checkout?: string;
}

/** What the sweep chooses. Names with a dot go to the client's own configuration unchanged. */
export type Settings = Record<string, string | number | boolean>;

export interface Limit {
  ms: number;
  /** Node only: stop after this many, if that comes first. */
  records?: number;
}

export interface Run {
  acknowledged: number;
  /** From the first send to the last acknowledgement. */
  seconds: number;
  /** User and system time of all the process's threads. */
  cpuSeconds: number;
  /** millrace only: the part of that which its sender's thread used. */
  senderCpuSeconds?: number;
  latenciesMs?: number[];
  /** The 99th percentile of how late a timer ran on a sending thread. */
  loopDelayMs?: number;
}

export function formatCommand(word: string, fields: object): string {
  const present = Object.entries(fields).filter(([, value]) => value !== undefined);
  return [word, ...present.map(([name, value]) => `${name}=${value}`)].join('\t');
}

export function parseField(field: string): [string, Settings[string]] {
  const split = field.indexOf('=');
  if (split < 1) throw new Error(`Expected NAME=VALUE, got "${field}".`);
  const text = field.slice(split + 1);
  return [field.slice(0, split), /^(true|false|-?\d+(\.\d+)?)$/.test(text) ? JSON.parse(text) : text];
}
