import { isUtf8 } from 'node:buffer';
import { type JsonWriter, Snippet } from '../fields/json-writer';
import { type ContainerLine, STREAMS } from '../format/container-line';
import type { SourceInfo } from '../format/source-info';
import type { Header } from './transform';

/** A line or event, ready for the transform. */
export interface Line {
  index: number;
  /** Its text after the rules, or the JSON of its fields. */
  bytes: Uint8Array;
  isParsed: boolean;
  offset: number;
  /** In a container's log: the first piece, and whether the line goes on in another record, or began in one. */
  piece: ContainerLine | undefined;
  isPartial: boolean;
  isLaterPart: boolean;
  /** For each of its messages that has none of its own. */
  timestamp: number | undefined;
  key: string | Buffer | undefined;
  topic: string | undefined;
}

/** What is known of one line, beyond its file. */
export function factsOf({ offset, piece, isPartial }: Line): Record<string, string | number | boolean> {
  if (!piece) return { offset };
  const time = piece.bytes.toString('latin1', piece.timeStart, piece.timeEnd);
  return { offset, time, stream: STREAMS[piece.stream], ...(isPartial && { partial: true }) };
}

/** Makes the headers that say where a line of this file came from. */
export function sourceHeaders({ file, host = '', kubernetes }: SourceInfo): (line: Line) => Header[] {
  const { labels = {}, ...own } = kubernetes ?? { labels: undefined };
  const names = [
    ...Object.entries(own).map(([name, value]) => [`kubernetes.${name}`, value] as Header),
    ...Object.entries(labels).map(([name, value]): Header => [`kubernetes.labels.${name}`, value]),
  ];
  return (line) => {
    const facts = Object.entries(factsOf(line)).map(([name, value]): Header => [name, `${value}`]);
    return [['file', file], ['host', host], ...facts, ...names];
  };
}

/** The names that `source: json` puts at the top of a value. */
export const SOURCE_KEYS = ['fields', 'file', 'host', 'kubernetes', 'offset', 'stream', 'time', 'partial'];

const MESSAGE = new Snippet('{"message":');
const FIELDS = new Snippet('{"fields":');
const BEFORE_TIME = STREAMS.map((stream) => new Snippet(`,"stream":"${stream}","time":`));
const CLOSING = { whole: new Snippet('}'), partial: new Snippet(',"partial":true}') };

/** Begins an object with the text as its `message`. */
export function writeMessage(json: JsonWriter, text: Uint8Array): void {
  json.snippet(MESSAGE);
  if (json.string(text) || isUtf8(text)) return;
  // JSON cannot hold bytes that are not UTF-8, so the value begins again, with them beside the readable text.
  json.end();
  const bytes = Buffer.from(text);
  const both = JSON.stringify({ message: bytes.toString(), messageBase64: bytes.toString('base64') });
  json.raw(Buffer.from(both.slice(0, -1)));
}

/** Wraps a value of a line. A JSON object lies under `fields`, so that nothing in it can pass for the source. */
export type WrapInSource = (json: JsonWriter, value: Uint8Array, isObject: boolean, line: Line) => Uint8Array;

export function sourceWrapper(sourceInfo: SourceInfo, set: [string, string][] = []): WrapInSource {
  const fixed = Buffer.from(
    `,${JSON.stringify({ ...Object.fromEntries(set), ...sourceInfo }).slice(1, -1)},"offset":`,
  );
  return (json, value, isObject, { offset, piece, isPartial }) => {
    if (isObject) {
      json.snippet(FIELDS);
      json.raw(value);
    } else writeMessage(json, value);
    json.raw(fixed);
    json.wholeNumber(offset);
    if (piece) {
      json.snippet(BEFORE_TIME[piece.stream]);
      json.shortString(piece.bytes, piece.timeStart, piece.timeEnd);
    }
    json.snippet(isPartial ? CLOSING.partial : CLOSING.whole);
    return json.end();
  };
}
