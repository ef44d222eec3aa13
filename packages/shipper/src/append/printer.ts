import { isUtf8 } from 'node:buffer';
import type { Bytes } from 'millrace';
import type { Header, OwnMessage } from '../transform/transform';
import type { Sink } from './sink';

function shown(data: Bytes): string | { base64: string } | null {
  if (data === null || typeof data === 'string') return data;
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  return isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
}

/** Stands in for the topic in a dry run. */
export function printTo(lines: string[], topic?: string): Sink {
  function print({ key = null, value, headers, partition, timestamp }: OwnMessage): void {
    const shownHeaders = headers?.map(([name, data]) => [name, shown(data)]);
    lines.push(
      JSON.stringify({
        topic,
        key: shown(key),
        value: shown(value),
        headers: shownHeaders,
        partition,
        timestamp,
      }),
    );
  }
  return {
    ready: async () => {},
    tryAppendMany(messages) {
      for (const message of messages) print(message as OwnMessage);
      return messages.length;
    },
    tryAppendSlices({ source, starts, ends, headers, partition }, from = 0, to = starts.length) {
      for (let index = from; index < to; index++) {
        print({
          value: source.subarray(starts[index], ends[index]),
          headers: headers as Header[],
          partition,
        });
      }
      return to;
    },
  };
}
