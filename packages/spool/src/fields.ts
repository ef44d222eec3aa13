import { MalformedError, type Reader, type Writer } from '@millrace/protocol';

// In a frame's body a number is a zigzag varint, and a text or a list begins with its length.

export function writeText(writer: Writer, text: string | null): void {
  const byteLength = text === null ? -1 : Buffer.byteLength(text);
  writer.varint(byteLength);
  if (text !== null) writer.text(text, byteLength);
}

export function writeList<T>(writer: Writer, items: readonly T[], writeItem: (item: T) => void): void {
  writer.varint(items.length);
  for (const item of items) writeItem(item);
}

export function readNumber(reader: Reader, least = 0, most = 2 ** 52): number {
  const value = reader.varlong();
  if (value < least || value > most) throw new MalformedError(`${value} is not from ${least} to ${most}.`);
  return value;
}

export function readText(reader: Reader): string | null {
  const byteLength = readNumber(reader, -1);
  return byteLength < 0 ? null : reader.text(byteLength);
}

/** Each item takes at least a byte, so a list cannot claim more items than there are bytes left. */
export function readList<T>(reader: Reader, readItem: (reader: Reader) => T): T[] {
  const items: T[] = [];
  for (let left = readNumber(reader, 0, reader.remaining); left > 0; left--) items.push(readItem(reader));
  return items;
}
