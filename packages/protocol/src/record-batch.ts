import { type Crc32c, crc32c, crc32cOfParts } from './crc32c';
import { MalformedError, Reader } from './reader';
import { Writer, writeInt64 } from './writer';

export const BATCH_HEADER_BYTES = 61;
const MAGIC = 2;

/** Where each field of the header starts. */
const At = {
  baseOffset: 0,
  length: 8, // of everything after this field
  leaderEpoch: 12,
  magic: 16,
  crc: 17, // of everything after this field
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  recordCount: 57,
} as const;

/** Masks for a batch's attributes. */
export const BatchAttribute = { CODEC: 0x07, TRANSACTIONAL: 0x10, CONTROL: 0x20 } as const;

export interface BatchFields {
  recordCount: number;
  /** The length of the body as it travels, so after compression. */
  recordBytes: number;
  attributes: number;
  baseTimestamp: number;
  maxTimestamp: number;
  /** These three are -1 without idempotence. */
  producerId: bigint;
  producerEpoch: number;
  baseSequence: number;
}

export interface BatchHeader extends BatchFields {
  baseOffset: number;
  lastOffsetDelta: number;
  crc: number;
}

export interface BatchRecord {
  timestampDelta: number;
  offsetDelta: number;
  key: Buffer | null;
  value: Buffer | null;
  headers: [string, Buffer | null][];
}

/** Each header is built here and then copied, because a lasting DataView writes faster than Buffer's methods. */
const fieldsBytes = Buffer.alloc(BATCH_HEADER_BYTES);
const fieldsView = new DataView(fieldsBytes.buffer);
placeBatch(fieldsBytes, 0, -1);
fieldsBytes[At.magic] = MAGIC;

/** Fills the first 61 bytes of `header`, with the CRC of their tail and of `body`. */
export function writeBatchHeader(
  header: Buffer,
  fields: BatchFields,
  body: readonly Uint8Array[],
  crc: Crc32c = crc32cOfParts,
): void {
  fieldsView.setInt32(At.length, BATCH_HEADER_BYTES - At.leaderEpoch + fields.recordBytes);
  fieldsView.setInt16(At.attributes, fields.attributes);
  fieldsView.setInt32(At.lastOffsetDelta, fields.recordCount - 1);
  setTimestamp(At.baseTimestamp, fields.baseTimestamp);
  setTimestamp(At.maxTimestamp, fields.maxTimestamp);
  fieldsView.setBigInt64(At.producerId, fields.producerId);
  fieldsView.setInt16(At.producerEpoch, fields.producerEpoch);
  fieldsView.setInt32(At.baseSequence, fields.baseSequence);
  fieldsView.setInt32(At.recordCount, fields.recordCount);
  fieldsView.setUint32(At.crc, crc(body, crc32c(fieldsBytes, 0, At.attributes)));
  header.set(fieldsBytes);
}

function setTimestamp(at: number, timestamp: number): void {
  fieldsView.setInt32(at, Math.floor(timestamp / 2 ** 32));
  fieldsView.setUint32(at + 4, timestamp >>> 0);
}

/** Sets the two fields that belong to the broker. The CRC covers neither. */
export function placeBatch(header: Buffer, baseOffset: number, leaderEpoch: number): void {
  writeInt64(header, baseOffset, At.baseOffset);
  header.writeInt32BE(leaderEpoch, At.leaderEpoch);
}

/** Reads the first 61 bytes. The body need not follow, and the CRC is not checked. */
export function readBatchHeader(batch: Buffer): BatchHeader {
  const reader = new Reader(batch);
  const baseOffset = reader.int64();
  const recordBytes = reader.int32() + At.leaderEpoch - BATCH_HEADER_BYTES;
  reader.skip(At.magic - At.leaderEpoch);
  const magic = reader.int8();
  if (magic !== MAGIC) throw new MalformedError(`A record batch has format ${magic}, not ${MAGIC}.`);
  if (recordBytes < 0) throw new MalformedError('A record batch claims to be shorter than its header.');
  return {
    baseOffset,
    recordBytes,
    crc: reader.int32() >>> 0,
    attributes: reader.int16(),
    lastOffsetDelta: reader.int32(),
    baseTimestamp: reader.int64(),
    maxTimestamp: reader.int64(),
    producerId: reader.bigInt64(),
    producerEpoch: reader.int16(),
    baseSequence: reader.int32(),
    recordCount: reader.int32(),
  };
}

/** Whether one whole batch, header and body, matches the CRC that it carries. */
export function hasValidCrc(batch: Buffer): boolean {
  return batch.length >= BATCH_HEADER_BYTES && crc32c(batch, 0, At.attributes) === batch.readUInt32BE(At.crc);
}

/** Decodes an uncompressed body. Keys and values are views of it. */
export function decodeRecords(body: Buffer): BatchRecord[] {
  const reader = new Reader(body);
  const records: BatchRecord[] = [];
  while (reader.remaining > 0) {
    const length = reader.varint();
    const remainingAfter = reader.remaining - length;
    records.push(readRecord(reader));
    if (reader.remaining !== remainingAfter) {
      throw new MalformedError(`Record ${records.length - 1} is not the ${length} bytes that it claims.`);
    }
  }
  return records;
}

function readRecord(reader: Reader): BatchRecord {
  reader.skip(1); // attributes, unused
  const timestampDelta = reader.varlong();
  const offsetDelta = reader.varint();
  const { key, value, headers } = readBody(reader);
  return { timestampDelta, offsetDelta, key, value, headers };
}

type RecordBody = Pick<BatchRecord, 'key' | 'value' | 'headers'>;

/** Decodes the part of one record that follows its deltas. */
export function decodeRecordBody({ buffer, byteOffset, length }: Uint8Array): RecordBody {
  return readBody(new Reader(Buffer.from(buffer, byteOffset, length)));
}

function readBody(reader: Reader): RecordBody {
  const key = readNullable(reader);
  const value = readNullable(reader);
  const headerCount = reader.varint();
  if (headerCount < 0) throw new MalformedError(`A record claims ${headerCount} headers.`);
  const headers: BatchRecord['headers'] = [];
  while (headers.length < headerCount) headers.push([reader.text(reader.varint()), readNullable(reader)]);
  return { key, value, headers };
}

function readNullable(reader: Reader): Buffer | null {
  const length = reader.varint();
  return length === -1 ? null : reader.bytes(length);
}

/** The inverse of `decodeRecords`, for rare paths such as splitting a batch. Deltas are written as given. */
export function encodeRecords(records: readonly BatchRecord[]): Buffer {
  const body = new Writer();
  for (const record of records) {
    const bytes = encodeRecord(record);
    body.varint(bytes.length);
    body.copy(bytes);
  }
  return Buffer.concat(body.finish());
}

function encodeRecord({ timestampDelta, offsetDelta, key, value, headers }: BatchRecord): Buffer {
  const writer = new Writer();
  writer.int8(0);
  writer.varint(timestampDelta);
  writer.varint(offsetDelta);
  writeNullable(writer, key);
  writeNullable(writer, value);
  writer.varint(headers.length);
  for (const [name, headerValue] of headers) {
    writeNullable(writer, Buffer.from(name));
    writeNullable(writer, headerValue);
  }
  return Buffer.concat(writer.finish());
}

function writeNullable(writer: Writer, bytes: Uint8Array | null): void {
  writer.varint(bytes === null ? -1 : bytes.length);
  if (bytes !== null) writer.copy(bytes);
}
