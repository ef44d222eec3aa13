/** Fixed text and names in turn, as `logs.{kubernetes.namespace}` has them. The names have the odd indexes. */
export type Template = string[];

export type KeyRule =
  | { kind: 'template'; template: Template }
  | { kind: 'delimiter'; delimiter: Uint8Array; emptyIsNull: boolean }
  | { kind: 'field'; path: string }
  | { kind: 'regex'; pattern: RegExp };

export type ContainerFormat = 'cri' | 'docker';

export const PARSER_NAMES = ['json', 'logfmt', 'combined', 'syslog'] as const;

/** What happens to a line before any transform, in this order. */
export interface Rules {
  drop: RegExp[];
  parse?: (typeof PARSER_NAMES)[number] | RegExp;
  timeField?: string;
  dropFields: { path: string; pattern: RegExp }[];
  remove: string[];
  redact: RegExp[];
  set: [name: string, value: string][];
  /** Set if an array of numbers may stand for text, as in systemd's journal. */
  hasByteArrays?: boolean;
}

/** How one input's lines become records. It is plain data, so that pool threads can have a copy. */
export interface Recipe {
  /** Absent if each line of a file is the text itself. */
  container?: ContainerFormat;
  eventStart?: RegExp;
  /** Set if the text was decoded from an encoding in which U+FFFD can only stand for a wrong byte. */
  legacyEncoding?: string;
  /** Absent if there are none. */
  rules?: Rules;
  transform?: { url: string; concurrency: number; timeoutMs: number };
  key?: KeyRule;
  headers: [string, string | null][];
  /** Where a record says which file and container it came from. */
  source?: 'json' | 'headers';
  podLabels?: boolean;
  partition?: number;
  /** Set if all records with no key, or an empty one, go to the partition of this hash. */
  keylessHash?: number;
  maxLineBytes: number;
  /** The producer is certain to take a record of this size. */
  safeRecordBytes: number;
  skipBadLines: boolean;
  /** Set in the agent without `on-error`: a line that does not parse goes on as text, and a bad one is kept. */
  keepsLines: boolean;
  /** Set if the input's topic is a template. Every message then names its own topic. */
  routes?: boolean;
  topic?: Template;
  /** Set if that template reads the line's own fields, so that a missing topic is not waited for. */
  topicFromFields?: boolean;
  /** For a line whose topic is missing, or is no legal name. */
  fallbackTopic?: string;
  ordered: boolean;
}

/** Whether every line is a record as it lies. Otherwise each is prepared, and held until its chunk's turn. */
export function isPlain(recipe: Recipe): boolean {
  const { container, eventStart, legacyEncoding, rules, transform, key, source, routes } = recipe;
  return !(container || eventStart || legacyEncoding || rules || transform || key || source || routes);
}
