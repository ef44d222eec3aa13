// Runs in a thread with a small heap, so that a large allocation kills it and a hang cannot stop the test.
import { parentPort, workerData } from 'node:worker_threads';
import {
  decodeRecords,
  decodeResponse,
  encodeRecords,
  encodeResponse,
  FrameReader,
  MalformedError,
} from '@millrace/protocol';
import fc from 'fast-check';
import { allApis, versionsOf } from './all-apis';
import { sampleReplies } from './sample-replies';

/** Lengths and varints at their extremes, which random bytes would seldom spell. */
const EXTREMES = [
  '00',
  '80',
  'ff',
  '7fff',
  'ffff',
  '001e0000',
  '7fffffff',
  '80000000',
  'ffffffff',
  'ffff7f',
  'ffffffff07',
  'ffffffff0f',
  'ff'.repeat(11),
];

const edit = fc.record({
  position: fc.nat(),
  removed: fc.constantFrom(0, 1, 2, 4, Infinity),
  inserted: fc.oneof(
    fc.constantFrom(...EXTREMES.map((hex) => Buffer.from(hex, 'hex'))),
    fc.uint8Array({ maxLength: 4 }),
  ),
});
const mutation = fc.noBias(fc.array(edit, { minLength: 1, maxLength: 3 }));

function mutate(bytes, { position, removed, inserted }) {
  const start = position % (bytes.length + 1);
  return Buffer.concat([bytes.subarray(0, start), inserted, bytes.subarray(start + removed)]);
}

const counts = { decoded: 0, refused: 0 };

const targets = [];

function addTarget(name, valid, decode) {
  decode(valid);
  targets.push({ name, valid, decode });
}

function tryOnEachTarget(edits) {
  for (const { name, valid, decode } of targets) {
    const input = edits.reduce(mutate, valid);
    try {
      decode(input);
      counts.decoded++;
    } catch (error) {
      if (!(error instanceof MalformedError))
        throw new Error(`${name} on ${input.toString('hex')}: ${error}`);
      counts.refused++;
    }
  }
}

Error.stackTraceLimit = 0;
for (const api of allApis) {
  for (const version of versionsOf(api)) {
    const frame = Buffer.concat(encodeResponse(api, version, 1, sampleReplies[api.name])).subarray(4);
    addTarget(`${api.name} v${version}`, frame, (input) => decodeResponse(api, version, input));
  }
}

const value = Buffer.from('value');
const record = { timestampDelta: -(2 ** 40), offsetDelta: 0, key: null, value, headers: [['name', value]] };
addTarget('decodeRecords', encodeRecords([record, record]), decodeRecords);

addTarget('FrameReader', Buffer.from('000000020102'.repeat(8), 'hex'), (input) => {
  const reader = new FrameReader(2 ** 30);
  let framedBytes = 0;
  for (let start = 0; start < input.length; start += 5) {
    for (const frame of reader.push(input.subarray(start, start + 5))) framedBytes += 4 + frame.length;
  }
  if (framedBytes + reader.bufferedBytes !== input.length) throw new Error('bytes were lost');
});

// Mutations are made one at a time, so that a long run does not fill the small heap itself.
fc.assert(fc.property(mutation, tryOnEachTarget), workerData);
parentPort.postMessage(counts);
