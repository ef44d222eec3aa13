import { byteLengthOf, type Crc32c, crc32c } from '@millrace/protocol';

export const FORMAT_VERSION = 3;
export const FRAME_HEADER_BYTES = 20;
export const MAGIC = Buffer.from([0x89, 0x4d, 0x52, 0x53]);

/** Where each field of a frame's header starts. Every version of the format keeps this header. */
enum At {
  version = 4,
  kind = 6,
  bodyBytes = 8,
  bodyCrc = 12,
  headerCrc = 16,
}

export enum FrameKind {
  batch = 1,
  /** Replaces what is known of the topics and partitions that it names. */
  progress,
  /** Replaces all that is known. Each segment begins with one. */
  snapshot,
}

export interface FrameHeader {
  version: number;
  kind: FrameKind;
  bodyBytes: number;
  bodyCrc: number;
}

/** The header has a checksum of its own, so that a reader can trust the length of a frame whose body is torn. */
export function encodeFrame(kind: FrameKind, body: Uint8Array[], crc: Crc32c): Uint8Array[] {
  const header = Buffer.allocUnsafe(FRAME_HEADER_BYTES);
  header.set(MAGIC);
  header.writeUInt16BE(FORMAT_VERSION, At.version);
  header.writeUInt16BE(kind, At.kind);
  header.writeUInt32BE(byteLengthOf(body), At.bodyBytes);
  header.writeUInt32BE(crc(body, 0), At.bodyCrc);
  header.writeUInt32BE(crc32c(header.subarray(0, At.headerCrc)), At.headerCrc);
  return [header, ...body];
}

/** Returns null unless a whole and valid header starts at `at`. */
export function readFrameHeader(bytes: Buffer, at: number): FrameHeader | null {
  if (at + FRAME_HEADER_BYTES > bytes.length || bytes.readUInt32BE(at) !== MAGIC.readUInt32BE(0)) return null;
  if (crc32c(bytes.subarray(at, at + At.headerCrc)) !== bytes.readUInt32BE(at + At.headerCrc)) return null;
  return {
    version: bytes.readUInt16BE(at + At.version),
    kind: bytes.readUInt16BE(at + At.kind),
    bodyBytes: bytes.readUInt32BE(at + At.bodyBytes),
    bodyCrc: bytes.readUInt32BE(at + At.bodyCrc),
  };
}
