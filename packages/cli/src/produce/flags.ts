import { connectionFlags } from '../connection-flags';
import type { Flags, FlagValues } from '../flags';

export const produceFlags = {
  brokers: connectionFlags.brokers,
  topic: { short: 't', value: 'TOPIC', help: 'The topic, or a template such as logs.{kubernetes.namespace}' },
  'fallback-topic': { value: 'TOPIC', help: 'For a line whose topic is missing, or is no legal name' },
  key: { short: 'k', value: 'TEXT', help: 'The key, or a template such as {fields.user}' },
  'key-delimiter': {
    short: 'K',
    value: 'DELIM',
    help: 'The key is what precedes DELIM; the value is the rest',
  },
  'key-field': { value: 'PATH', help: 'The key is this field of a JSON line, such as user.id' },
  'key-regex': { value: 'RE', help: "The key is RE's first group, or its whole match" },
  header: { short: 'H', value: 'NAME=VALUE', repeatable: true, help: 'Add a header to every record' },
  partition: {
    short: 'p',
    value: 'N',
    integer: { min: -1, max: 2 ** 31 - 1 },
    help: 'Write to this partition only; -1 is the same as no -p',
  },
  compression: {
    short: 'z',
    value: 'CODEC',
    choices: ['none', 'gzip', 'snappy', 'lz4', 'zstd'],
    help: 'Compress batches',
  },
  property: connectionFlags.property,
  config: connectionFlags.config,
  'token-provider': connectionFlags['token-provider'],
  format: {
    value: 'FORMAT',
    choices: ['lines', 'cri', 'docker'],
    help: "Plain lines, or a container runtime's log",
  },
  source: {
    value: 'WHERE',
    choices: ['json', 'headers'],
    help: "Add each line's file, host and container to its record",
  },
  'pod-labels': { help: "Add the pod's labels to a line's source, from the Kubernetes API" },
  drop: { value: 'RE', repeatable: true, help: 'Leave out a line that matches RE' },
  parse: { value: 'FORMAT', help: 'Make fields: json, logfmt, combined, syslog, or RE with named groups' },
  'time-field': { value: 'FIELD', help: "This field is the record's timestamp" },
  'drop-field': { value: 'FIELD=RE', repeatable: true, help: 'Leave out a line whose field matches RE' },
  remove: { value: 'FIELD', repeatable: true, help: 'Take this field out' },
  redact: { value: 'RE', repeatable: true, help: 'Replace each match with *** in all that is sent' },
  set: { value: 'NAME=VALUE', repeatable: true, help: 'Add a field at the top of the value' },
  transform: { value: 'FILE', help: 'A module whose default export turns a line into messages' },
  concurrency: {
    value: 'N',
    integer: { min: 1, max: 10_000 },
    help: 'Lines in an async transform at once, on each thread; 1 by default',
  },
  'transform-timeout-ms': {
    value: 'MS',
    integer: { min: 0 },
    help: 'A line that takes longer is bad; 30000 by default, 0 for no limit',
  },
  'multiline-start': { value: 'RE', help: 'Join each line that does not match RE to the one before' },
  encoding: { value: 'NAME', help: 'Convert from this encoding, such as windows-1252, to UTF-8' },
  checkpoint: { value: 'FILE', help: 'Record what was acknowledged here, and resume from it' },
  'exactly-once': {
    value: 'ID',
    help: 'Commit lines and checkpoint in transactions with this id; {host} is the host',
  },
  'marker-topic': { value: 'TOPIC', help: 'With --exactly-once, keep the marker on this topic' },
  'on-doubt': {
    value: 'ACTION',
    choices: ['stop', 'resend', 'skip'],
    help: 'With --exactly-once, if Kafka cannot confirm the checkpoint; stop by default',
  },
  follow: { help: 'Keep reading as files grow, rotate and appear' },
  'start-at': {
    value: 'PLACE',
    choices: ['beginning', 'end'],
    help: 'Where to begin in a file that is already there and not in the checkpoint',
  },
  exclude: { value: 'GLOB', repeatable: true, help: "Leave out these files, such as '*.gz'" },
  'max-open-files': { value: 'N', integer: { min: 1, max: 1_000_000 }, help: 'Keep at most N files open' },
  threads: { value: 'N', integer: { min: 1, max: 256 }, help: 'Threads that parse and transform' },
  unordered: { help: 'Give up the order of lines for speed' },
  'on-error': {
    value: 'ACTION',
    choices: ['fail', 'skip'],
    help: 'At a bad line; fail unless --rejects is given',
  },
  rejects: { value: 'FILE', help: 'Add bad lines to this file' },
  metrics: { value: '[HOST:]PORT', help: 'Serve /metrics and /healthz; on loopback if no host is given' },
  'stop-timeout-ms': {
    value: 'MS',
    integer: { min: 1, max: 2 ** 31 - 1 },
    help: 'End this soon after a signal, even if the brokers are away',
  },
  'dry-run': { help: 'Print the records as JSON lines, and send nothing' },
  json: { help: 'Print the summary as JSON' },
  'empty-as-null': { short: 'Z', help: 'With -K, send an empty key or value as null' },
  producer: { short: 'P', help: "kcat's flag for producing. Changes nothing" },
  lines: { short: 'l', help: "kcat's flag for reading a file by lines. Changes nothing" },
} as const satisfies Flags;

export type Given = FlagValues<typeof produceFlags>;

const ONLY_PRODUCES = 'millrace only produces, so keep kcat for this.';
const SEE_DOCTOR = 'To see each step of connecting, run millrace doctor.';

/** What to do instead of kcat's other flags. */
export const kcatHints: Record<string, string> = {
  '-D': 'A record is a line. Join lines with --multiline-start, or turn another delimiter into line feeds with tr.',
  '-c': 'To send only the first lines, pipe them through head -n.',
  '-T': 'To see the lines too, pipe them through tee. --dry-run prints records instead of sending them.',
  '-m': 'The wait for metadata is -X max.block.ms=MS.',
  '-q': 'Only warnings and a summary are printed. Send standard output to /dev/null to drop the summary.',
  '-E': '--on-error skip goes on after a bad line, and --follow waits for brokers that are away.',
  '-e': 'Leave it out: without --follow, millrace ends when its input does.',
  '-V': 'millrace --version prints the version.',
  '-d': SEE_DOCTOR,
  '-v': SEE_DOCTOR,
  '-L': "millrace doctor -t TOPIC shows the brokers and a topic's state.",
  '-C': ONLY_PRODUCES,
  '-G': ONLY_PRODUCES,
  '-Q': ONLY_PRODUCES,
};
