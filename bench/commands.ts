interface Command {
  summary: string;
  /** `run` starts on Node 24, with the arguments that follow the command's name. */
  load(): Promise<{ run(args: string[]): Promise<void> }>;
}

export const commands: Record<string, Command> = {
  all: { summary: 'the default: producers', load: () => import('./producers') },
  producers: { summary: 'millrace beside other Kafka producers', load: () => import('./producers') },
  ship: { summary: 'millrace produce beside kcat', load: () => import('./ship') },
  agent: {
    summary: 'millrace agent beside syslog-ng, rsyslog and the OpenTelemetry Collector',
    load: () => import('./agent'),
  },
  spool: { summary: 'the disk spool, beside the disk and two other queues', load: () => import('./spool') },
  sweep: { summary: "find each peer's best settings", load: () => import('./producers/sweep') },
  ingest: { summary: 'the HTTP ingestion example beside a peer', load: () => import('./ingest') },
  avro: {
    summary: 'objects to Avro, Protobuf and JSON Schema records, beside two peers',
    load: () => import('./avro'),
  },
  setup: { summary: 'fetch and build every peer ahead of time', load: () => import('./setup') },
};
