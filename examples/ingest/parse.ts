import { isUtf8 } from 'node:buffer';
import { Refusal } from './result.ts';

/** Checked here, so that a refused request queues nothing. With its key, a line then fits Kafka's 1 MB. */
const MAX_LINE_BYTES = 500_000;
/** A body may be larger than the producer's buffer, so it goes there in pieces of about this size. */
const PIECE_BYTES = 2 ** 20;
const NEWLINE = 0x0a;

export interface EventMessage {
  key: string | undefined;
  value: string;
}

const invalid = (message: string): Refusal => new Refusal('INVALID_BODY', message);

/**
 * Yields a message for each line of NDJSON, a piece of the body at a time.
 * The value is the line as it came, so that large numbers keep every digit.
 */
export function* parseEvents(body: Uint8Array): Generator<EventMessage[]> {
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  if (!isUtf8(bytes)) throw invalid('The body is not UTF-8. If it is gzip, send "content-encoding: gzip".');
  let lineNumber = 0;
  for (let start = 0; start < bytes.length; ) {
    const newline = bytes.indexOf(NEWLINE, start + PIECE_BYTES);
    const end = newline < 0 ? bytes.length : newline;
    const messages: EventMessage[] = [];
    for (const line of bytes.toString('utf8', start, end).split('\n')) {
      lineNumber++;
      const value = line.trim();
      if (value !== '') messages.push({ key: keyOf(value, lineNumber), value });
    }
    yield messages;
    start = end + 1;
  }
}

export const hasOnePiece = (body: Uint8Array): boolean => body.length <= PIECE_BYTES;

/** Checks the line, and returns its event's `id` if it has one. */
function keyOf(line: string, lineNumber: number): string | undefined {
  if (line.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(line) > MAX_LINE_BYTES) {
    throw new Refusal('RECORD_TOO_LARGE', `Line ${lineNumber} is over ${MAX_LINE_BYTES} bytes.`);
  }
  if (line[0] !== '{') throw invalid(`Line ${lineNumber} is not a JSON object.`);
  let id: unknown;
  try {
    id = JSON.parse(line).id;
  } catch {
    throw invalid(`Line ${lineNumber} is not valid JSON.`);
  }
  if (id === undefined || id === null) return undefined;
  if (typeof id === 'string' || Number.isSafeInteger(id)) return String(id);
  throw invalid(`The id on line ${lineNumber} must be a string, or an integer below 2^53.`);
}
