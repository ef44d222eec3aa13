/** Reads the frames that java/Records.java writes. Returns false if the stream ends before its end mark. */
export async function readFrames(stream, onRecord) {
  let rest = Buffer.alloc(0);
  let ended = false;
  for await (const chunk of stream) {
    const bytes = Buffer.concat([rest, chunk]);
    let at = 0;
    while (at + 4 <= bytes.length) {
      const size = bytes.readInt32BE(at);
      if (at + 4 + size > bytes.length) break;
      if (size === 0) ended = true;
      else onRecord(decode(bytes, at + 4));
      at += 4 + size;
    }
    rest = bytes.subarray(at);
  }
  return ended;
}

function decode(bytes, start) {
  let at = start + 20;
  const int = () => {
    at += 4;
    return bytes.readInt32BE(at - 4);
  };
  const field = () => {
    const size = int();
    if (size < 0) return null;
    at += size;
    return bytes.subarray(at - size, at);
  };
  const record = {
    partition: bytes.readInt32BE(start),
    offset: bytes.readDoubleBE(start + 4),
    timestamp: bytes.readDoubleBE(start + 12),
    key: field(),
    value: field(),
    headers: [],
  };
  for (let left = int(); left > 0; left--) record.headers.push([field().toString(), field()]);
  return record;
}
