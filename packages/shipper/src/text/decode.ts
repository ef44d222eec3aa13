import { LF } from '../format/lines';
import { type Blocks, BUSY, handOver, InputError, PAUSE, prepend } from './blocks';
import { markedEncoding, refuseArchive, refuseBareReturns, refuseGarbage } from './sniff';
import { isPacked, unpack } from './unpack';

export const SAMPLE_BYTES = 64 * 1024;
const HOLE = Buffer.alloc(8);

/** A gzip file can be made to hold itself. */
const MAX_LAYERS = 3;

export const isUtf8Name = (encoding: string) => /^utf[-_]?8$/i.test(encoding);

/**
 * An input's text: unpacked, and in UTF-8 if it was in another known encoding.
 * Checkpoints count and sum these bytes, so what is yielded for a given file must never change.
 */
export function decode(source: Blocks, givenEncoding: string | undefined, layers = 0): Blocks {
  return handOver(chooseDecoder(source, givenEncoding, layers));
}

async function* chooseDecoder(
  source: Blocks,
  givenEncoding: string | undefined,
  layers: number,
): AsyncGenerator<Buffer, Blocks> {
  const head = yield* readHead(source);
  const sample = head.subarray(0, SAMPLE_BYTES);
  const bytes = prepend(head, source);
  if (isPacked(sample) && layers < MAX_LAYERS)
    return decode(unpack(sample, bytes), givenEncoding, layers + 1);
  if (hasHole(sample)) return decode(handOver(skipHole(bytes)), givenEncoding, layers);
  refuseArchive(sample);
  const encoding = markedEncoding(sample) ?? givenEncoding;
  if (!encoding) refuseGarbage(sample);
  const text = encoding && !isUtf8Name(encoding) ? transcode(bytes, encoding) : bytes;
  if (givenEncoding) return text;
  const textHead = yield* readHead(text);
  refuseBareReturns(textHead.subarray(0, SAMPLE_BYTES));
  return prepend(textHead, text);
}

/** Whether the text of an input that begins like this is its bytes as they are. */
export function isStoredAsText(head: Buffer, givenEncoding: string | undefined): boolean {
  return !isPacked(head) && !hasHole(head) && isUtf8Name(markedEncoding(head) ?? givenEncoding ?? 'utf-8');
}

const hasHole = (head: Buffer) => head[0] === 0 && head.subarray(0, HOLE.length).equals(HOLE);

/** Waiting for a line feed delays nothing: no record can be made before one comes. */
async function* readHead(source: Blocks): AsyncGenerator<Buffer, Buffer> {
  let head = PAUSE;
  while (head.length < SAMPLE_BYTES && !head.includes(LF) && !isPacked(head)) {
    const { done, value } = await source.next();
    if (done) break;
    if (value.length === 0) yield value;
    else head = Buffer.concat([head, value]);
  }
  return head;
}

/** A writer that keeps its position when its file is truncated leaves a run of NULs before its next line. */
async function* skipHole(source: Blocks): AsyncGenerator<Buffer, Blocks> {
  for (let next = await source.next(); !next.done; next = await source.next()) {
    const block = next.value;
    // A block that equals itself shifted by one is all one byte. That is much faster to test than each byte.
    const isAllNuls = block[0] === 0 && block.subarray(1).equals(block.subarray(0, -1));
    if (block.length === 0) yield block;
    else if (isAllNuls) yield BUSY;
    else return prepend(block.subarray(block.findIndex((byte) => byte !== 0)), source);
  }
  return source;
}

async function* transcode(source: Blocks, encoding: string): Blocks {
  const { default: iconv } = await import('iconv-lite');
  if (!iconv.encodingExists(encoding)) throw new InputError(`the encoding ${encoding} is unknown.`);
  const decoder = iconv.getDecoder(encoding, { stripBOM: false });
  const unitBytes = Number(/^utf[-_]?(16|32)/i.exec(encoding)?.[1] ?? 8) / 8;
  let sourceBytes = 0;
  let held = '';
  for await (const block of source) {
    if (block.length === 0) {
      yield block;
      continue;
    }
    sourceBytes += block.length;
    // Copied, because a decoder may keep a view of the bytes that it could not yet use.
    const text = held + decoder.write(Buffer.from(block));
    held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
    if (text.length > held.length) yield Buffer.from(text.slice(0, text.length - held.length));
  }
  if (sourceBytes % unitBytes !== 0) {
    throw new InputError(
      `it ends inside a ${encoding} character, so it is truncated or in another encoding.`,
    );
  }
  const rest = held + (decoder.end() ?? '');
  if (rest) yield Buffer.from(rest);
}
