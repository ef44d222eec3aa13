import { writeSync } from 'node:fs';

/** Prints at once, from any thread. The pipe to a slow parent may take only a part of a line, or for a while nothing. */
export function printLine(text) {
  for (let rest = Buffer.from(`${text}\n`); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(1, rest));
    } catch (error) {
      if (error.code !== 'EAGAIN') throw error;
    }
  }
}
