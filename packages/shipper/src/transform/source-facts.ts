import { isUtf8 } from 'node:buffer';
import { type ContainerLine, STREAMS } from '../format/container-line';
import type { Origin } from '../format/origin';
import { type JsonWriter, MAX_ESCAPE_BYTES } from './json-writer';
import type { Header, OwnMessage } from './transform';

/** A line or event, ready for the transform. */
export interface Line {
  index: number;
  bytes: Buffer;
  offset: number;
  /** In a container's log: the first piece, whether the last one is missing, and the time. */
  piece: ContainerLine | undefined;
  isPartial: boolean;
  timestamp: number | undefined;
}

/** What is known of one line, beyond its file. */
export function factsOf({ offset, piece, isPartial }: Line): Record<string, string | number | boolean> {
  if (!piece) return { offset };
  const time = piece.bytes.toString('latin1', piece.timeStart, piece.timeEnd);
  return { offset, time, stream: STREAMS[piece.stream], ...(isPartial && { partial: true }) };
}

/** Writes into a message where its line came from. */
export type AddSource = (message: OwnMessage, line: Line) => void;

export function sourceInHeaders({ file, host = '', kubernetes }: Origin): AddSource {
  const names = Object.entries(kubernetes ?? {}).map(
    ([name, value]): Header => [`kubernetes.${name}`, value],
  );
  return (message, line) => {
    const facts = Object.entries(factsOf(line)).map(([name, value]): Header => [name, `${value}`]);
    message.headers = [...(message.headers ?? []), ['file', file], ['host', host], ...facts, ...names];
  };
}

const OPENING = Buffer.from('{"message":"');
const CLOSING = Buffer.from('}');
const BEFORE_TIME = STREAMS.map((stream) => Buffer.from(`,"stream":"${stream}","time":"`));
const AFTER_TIME = { whole: Buffer.from('"}'), partial: Buffer.from('","partial":true}') };

/** Room for the fixed texts above and an offset. */
const FIXED_BYTES = 128;

export function sourceInJson(origin: Origin, json: JsonWriter): AddSource {
  // The end of the message's string, the origin's fields, and the name of the next.
  const afterMessage = Buffer.from(`",${JSON.stringify(origin).slice(1, -1)},"offset":`);

  function write(text: Uint8Array, line: Line, exact?: Buffer): Uint8Array {
    const { offset, piece, isPartial } = line;
    const escapedBytes = text.length + (piece ? piece.timeEnd - piece.timeStart : 0);
    json.begin(MAX_ESCAPE_BYTES * escapedBytes + afterMessage.length + (exact?.length ?? 0) + FIXED_BYTES);
    json.raw(OPENING);
    if (!json.escaped(text, 0, text.length) && !isUtf8(text)) {
      // JSON cannot hold bytes that are not UTF-8, so they are kept beside the readable text.
      const bytes = Buffer.from(text);
      const field = Buffer.from(`","messageBase64":"${bytes.toString('base64')}`);
      return write(Buffer.from(bytes.toString()), line, field);
    }
    if (exact) json.raw(exact);
    json.raw(afterMessage);
    json.wholeNumber(offset);
    if (piece) {
      json.raw(BEFORE_TIME[piece.stream]);
      json.escaped(piece.bytes, piece.timeStart, piece.timeEnd);
    }
    json.raw(!piece ? CLOSING : isPartial ? AFTER_TIME.partial : AFTER_TIME.whole);
    return json.end();
  }

  return (message, line) => {
    const { value } = message;
    // A null value deletes its key, and would not if it were wrapped.
    if (value !== null) message.value = write(typeof value === 'string' ? Buffer.from(value) : value, line);
  };
}
