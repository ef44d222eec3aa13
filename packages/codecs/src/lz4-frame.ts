/** The magic number, then a flag byte for independent blocks with no checksums. Kafka refuses linked blocks. */
const FRAME_START = [0x04, 0x22, 0x4d, 0x18, 0x60];
const END_MARK = new Uint8Array(4);
/** In a block's length: its bytes are stored as they are. */
const STORED = 0x8000_0000;

/** A reader allocates the size that a frame declares. Each has its descriptor byte and header checksum. */
const BLOCK_SIZES = [
  { bytes: 2 ** 16, descriptor: [0x40, 0x82] },
  { bytes: 2 ** 18, descriptor: [0x50, 0xfb] },
  { bytes: 2 ** 20, descriptor: [0x60, 0x51] },
  { bytes: 2 ** 22, descriptor: [0x70, 0x73] },
];

export const MAX_BLOCK_BYTES = BLOCK_SIZES[BLOCK_SIZES.length - 1].bytes;

/** The parts of a frame round one block. `plain` is not empty, and at most `MAX_BLOCK_BYTES`. */
export function frameOf(plain: Uint8Array, compressed: Uint8Array): Uint8Array[] {
  const { descriptor } = BLOCK_SIZES.find(({ bytes }) => plain.length <= bytes) as (typeof BLOCK_SIZES)[0];
  const isSmaller = compressed.length < plain.length;
  const start = Buffer.from([...FRAME_START, ...descriptor, 0, 0, 0, 0]);
  start.writeUInt32LE(isSmaller ? compressed.length : STORED + plain.length, start.length - 4);
  return [start, isSmaller ? compressed : plain, END_MARK];
}
