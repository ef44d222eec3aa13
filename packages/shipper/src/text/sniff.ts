import { isUtf8 } from 'node:buffer';
import { CR, LF } from '../format/lines';
import { InputError } from './blocks';

const hex = (digits: string) => Buffer.from(digits, 'hex');

/** UTF-32 comes first, as its little-endian mark begins with UTF-16's. */
const BYTE_ORDER_MARKS = Object.entries({
  'utf-32le': hex('fffe0000'),
  'utf-32be': hex('0000feff'),
  'utf-16le': hex('fffe'),
  'utf-16be': hex('feff'),
  'utf-8': hex('efbbbf'),
});

const ARCHIVES = [
  { name: 'a zip archive', magic: hex('504b0304'), unpack: 'unzip -p FILE' },
  { name: 'a zip archive', magic: hex('504b0506'), unpack: 'unzip -p FILE' },
  { name: 'bzip2 data', magic: hex('314159265359'), at: 4, unpack: 'bzcat FILE' },
  { name: 'xz data', magic: hex('fd377a585a00'), unpack: 'xzcat FILE' },
  { name: 'lz4 data', magic: hex('04224d18'), unpack: 'lz4cat FILE' },
  { name: 'data from compress', magic: hex('1f9d'), unpack: 'zcat FILE' },
  { name: 'a 7-Zip archive', magic: hex('377abcaf271c'), unpack: '7z x -so FILE' },
  { name: 'a RAR archive', magic: hex('526172211a07'), unpack: 'unrar p -inul FILE' },
  { name: 'a tar archive', magic: Buffer.from('ustar\0'), at: 257, unpack: 'tar -xOf FILE' },
  { name: 'a tar archive', magic: Buffer.from('ustar  \0'), at: 257, unpack: 'tar -xOf FILE' },
  { name: 'a systemd journal', magic: Buffer.from('LPKSHHRH'), unpack: 'journalctl --file FILE' },
];

const has = (sample: Buffer, magic: Buffer, at = 0) =>
  sample[at] === magic[0] && sample.subarray(at, at + magic.length).equals(magic);

export function markedEncoding(sample: Buffer): string | undefined {
  return BYTE_ORDER_MARKS.find(([, mark]) => has(sample, mark))?.[0];
}

export function refuseArchive(sample: Buffer): void {
  const archive = ARCHIVES.find(({ magic, at }) => has(sample, magic, at));
  if (!archive) return;
  throw new InputError(
    `this is ${archive.name}, and only gzip and zstd are unpacked. Use a pipe: ${archive.unpack} | millrace produce ...`,
  );
}

const AS_IT_IS = 'To send its bytes as they are, pass --encoding utf-8.';

/** Throws if an input that names no encoding would be shipped as garbage. */
export function refuseGarbage(sample: Buffer): void {
  const wide = wideEncoding(sample);
  if (wide) {
    throw new InputError(
      `this looks like ${wide} without a byte order mark. If so, pass --encoding ${wide}.`,
    );
  }
  if (isText(sample)) return;
  // Not counted: NUL (a crash leaves runs of them), field separators, white space and ESC.
  const controls = sample.filter((byte) => (byte > 1 && byte < 7) || (byte > 13 && byte < 27)).length;
  if (controls > 2 && controls > sample.length / 50) {
    throw new InputError(`this looks like binary data, not lines of text. ${AS_IT_IS}`);
  }
}

export function refuseBareReturns(sample: Buffer): void {
  const firstReturn = sample.indexOf(CR);
  if (firstReturn >= 0 && firstReturn < sample.length - 1 && !sample.includes(LF)) {
    throw new InputError(
      `its lines seem to end in a bare carriage return. Convert them with tr '\\r' '\\n'. ${AS_IT_IS}`,
    );
  }
}

/** The sample may end inside a character. */
function isText(sample: Buffer): boolean {
  return isUtf8(sample.subarray(0, sample.lastIndexOf(LF) + 1 || sample.length));
}

/** In UTF-16 and UTF-32, ASCII characters put NULs at some places of every four bytes and not at others. */
function wideEncoding(sample: Buffer): string | undefined {
  if (!sample.includes(0)) return undefined;
  const nuls = [0, 0, 0, 0];
  for (let at = sample.indexOf(0); at >= 0; at = sample.indexOf(0, at + 1)) nuls[at % 4]++;
  const pattern = nuls.map((count) => (count > sample.length / 8 ? '0' : 'x')).join('');
  if (pattern === 'x000' || pattern === 'xx00') return 'utf-32le';
  if (pattern === '000x' || pattern === '00xx') return 'utf-32be';
  const [even, odd] = [nuls[0] + nuls[2], nuls[1] + nuls[3]];
  // Other scripts have few NULs, but every line feed still has one beside it.
  const isWide = (count: number, otherCount: number, lineFeed: string) =>
    (count > sample.length / 4 && otherCount < count / 4) || lineFeedsAre(sample, hex(lineFeed));
  if (isWide(odd, even, '0a00')) return 'utf-16le';
  return isWide(even, odd, '000a') ? 'utf-16be' : undefined;
}

function lineFeedsAre(sample: Buffer, unit: Buffer): boolean {
  let aligned = 0;
  let all = 0;
  const place = unit.indexOf(LF);
  for (let at = sample.indexOf(LF); at >= 0; at = sample.indexOf(LF, at + 1)) {
    all++;
    // NULs that go on away from the line feed are a crash's, not a character's.
    const isInRun = sample[at + 2 - 4 * place] === 0 && sample[at + 3 - 6 * place] === 0;
    if (at % 2 === place && has(sample, unit, at - place) && !isInRun) aligned++;
  }
  if (aligned <= all / 4) return false;
  // From Greek to Thai, every other byte is a control character, which is valid UTF-8.
  const controls = sample.filter((byte) => byte > 0 && byte < 0x10 && byte !== LF && byte !== CR).length;
  return controls > sample.length / 5 || !isText(sample);
}
