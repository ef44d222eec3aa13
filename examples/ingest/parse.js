import { isUtf8 } from 'node:buffer';

/** Checked here, so that a refused request queues nothing. With its key, a line then fits Kafka's 1 MB. */
const MAX_LINE_BYTES = 500_000;
const MAX_EVENTS = 10_000;

/**
 * One message for each line of NDJSON, keyed by the event's `id` if it has one.
 * The value is the line as it came, so that large numbers keep every digit.
 * @param {Uint8Array} body
 */
export function parseEvents(body) {
  if (!isUtf8(body)) throw invalid('The body is not UTF-8.');
  const text = Buffer.from(body.buffer, body.byteOffset, body.length).toString();
  const messages = [];
  let lineNumber = 0;
  for (const line of text.split('\n')) {
    lineNumber++;
    const value = line.trim();
    if (value === '') continue;
    if (value.length * 3 > MAX_LINE_BYTES && Buffer.byteLength(value) > MAX_LINE_BYTES) {
      throw invalid(`Line ${lineNumber} is over ${MAX_LINE_BYTES} bytes.`, 'RECORD_TOO_LARGE');
    }
    if (messages.length === MAX_EVENTS)
      throw invalid(`A request may have ${MAX_EVENTS} events.`, 'BATCH_TOO_LARGE');
    if (value[0] !== '{') throw invalid(`Line ${lineNumber} is not a JSON object.`);
    let id;
    try {
      id = JSON.parse(value).id;
    } catch {
      throw invalid(`Line ${lineNumber} is not valid JSON.`);
    }
    if (typeof id !== 'string' && id !== undefined && id !== null && !Number.isSafeInteger(id)) {
      throw invalid(`The id on line ${lineNumber} must be a string, or an integer below 2^53.`);
    }
    messages.push({ key: id?.toString(), value });
  }
  return messages;
}

function invalid(message, code = 'INVALID_NDJSON') {
  return Object.assign(new Error(message), { code, written: 'no' });
}
