import { Packr } from 'msgpackr/pack';

/** Serializes as `JSON.stringify` does. */
export function json(data: unknown): string {
  const text: string | undefined = JSON.stringify(data);
  if (text === undefined) {
    throw new TypeError(
      `JSON cannot represent this ${typeof data} value. Pass an object, array, string, number or boolean.`,
    );
  }
  return text;
}

// msgpackr's defaults use private extensions for object shapes, `undefined` and invalid dates, which
// other decoders cannot read, and cannot count more than 65,535 properties.
const packer = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  variableMapSize: true,
  onInvalidDate() {
    throw new TypeError('MessagePack cannot represent an invalid Date. Pass a valid one, or null.');
  },
});

/** Serializes as standard MessagePack. A `Date` becomes the standard timestamp, and `undefined` becomes nil. */
export function msgpack(data: unknown): Uint8Array {
  return packer.pack(data);
}
