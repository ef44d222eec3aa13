import { isUtf8 } from 'node:buffer';
import type { Bytes } from 'millrace';
import type { Sink } from './sink';

function shown(data: Bytes): string | { base64: string } | null {
  if (data === null || typeof data === 'string') return data;
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  return isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') };
}

/** Stands in for the topic in a dry run. */
export function printTo(lines: string[]): Sink {
  return {
    ready: async () => {},
    tryAppend({ key = null, value, headers, partition, timestamp }) {
      const shownHeaders = headers?.map(([name, data]) => [name, shown(data)]);
      lines.push(
        JSON.stringify({ key: shown(key), value: shown(value), headers: shownHeaders, partition, timestamp }),
      );
      return true;
    },
  };
}
