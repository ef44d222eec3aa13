export interface BrokerOptions {
  /** The first node's port; further nodes take the ports after it. Default: any free ports. */
  port?: number;
  /** How many nodes to run. Their ids count from 1. Default 1. */
  brokers?: number;
  /** Partitions of a topic that is given no count of its own. Default 1. */
  partitions?: number;
  /** Topics that exist from the start: names, or a partition count for each name. */
  topics?: readonly string[] | Readonly<Record<string, number>>;
  /** Memory for stored batches. Beyond it the oldest are dropped, with a warning. Default 256 MiB. */
  maxBytes?: number;
  /** The largest batch, as Kafka's `message.max.bytes`. Default 1048588. */
  maxMessageBytes?: number;
  /** Whether a topic is created when a client asks for it. Default true. */
  autoCreateTopics?: boolean;
}

export interface StoredRecord {
  partition: number;
  offset: number;
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: [name: string, value: Buffer | null][];
}

export interface CommittedOffset {
  topic: string;
  partition: number;
  offset: number;
  /** Empty if none was given. */
  metadata: string;
}

export interface BrokerStats {
  /** Records appended since the start, over all topics. */
  appendedRecords: number;
  /** Records dropped to stay within `maxBytes`. */
  droppedRecords: number;
  /** What counts against `maxBytes` now. */
  storedBytes: number;
  /** Open client connections, over all nodes. */
  connections: number;
}

/** Where `node` is optional, leaving it out means every node. */
export interface BrokerFaults {
  /** Stops reading and answering, as a frozen process does. Connections stay open. */
  pause(node?: number): void;
  resume(node?: number): void;
  /** Cuts the open connections. Clients may connect again. */
  disconnect(node?: number): void;
  /** Answers the next batches with an error. Faults queue up, and apply in the order of the calls. */
  failProduce(fault: {
    /** Kafka's name or number, such as `'NOT_ENOUGH_REPLICAS'`. */
    error: string | number;
    /** Default: any topic. */
    topic?: string;
    /** Default: any partition. */
    partition?: number;
    /** How many batches fail. Default 1; `Infinity` lasts until `clear()`. */
    times?: number;
    /** Stores the batch all the same. Default false. */
    afterAppend?: boolean;
  }): void;
  /** Carries out the next Produce requests, but cuts the connection in place of the reply. */
  dropReplies(fault?: {
    /** Only requests with a batch for this topic. */
    topic?: string;
    /** How many replies are lost. Default 1; `Infinity` lasts until `clear()`. */
    times?: number;
    /** Leaves the connection open and dead, so that the client must time out. Default false. */
    silently?: boolean;
  }): void;
  /** Asks for this pause in every Produce reply, and enforces it. 0 ends it. */
  throttle(ms: number): void;
  /** Ends every pause, throttle, `failProduce` and `dropReplies`. */
  clear(): void;
  /** Raises the leader epoch. With `null` the partition has no leader until the next move. */
  moveLeader(topic: string, partition: number, node: number | null): void;
  /** A topic created again under the same name has a new id. */
  deleteTopic(topic: string): void;
  /** Adds `count` partitions to those that the topic has. */
  addPartitions(topic: string, count: number): void;
  /** Forgets every producer's epoch and sequences, as when they expire. */
  forgetProducers(): void;
}

export interface Broker extends AsyncDisposable {
  /** `host:port` of every node, comma-separated: what a client takes as `brokers`. */
  readonly address: string;
  readonly faults: BrokerFaults;
  /** A copy of what the topic holds, by partition and then offset. Empty if there is no such topic. */
  records(topic: string): StoredRecord[];
  /** The records that a `read_committed` consumer gets: none aborted, and none from an open transaction's first on. */
  committedRecords(topic: string): StoredRecord[];
  /** The last offset that a transaction has committed for each of the group's partitions. */
  committedOffsets(groupId: string): CommittedOffset[];
  createTopic(topic: string, options?: { partitions?: number }): void;
  stats(): BrokerStats;
  /** Cuts all connections and frees the ports. The records can still be read. */
  close(): Promise<void>;
}
