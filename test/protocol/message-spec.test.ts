import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import * as protocol from '@millrace/protocol';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { allApis, versionsOf } from '../../packages/protocol/test/all-apis';
import { describeWith } from '../support/describe-with.js';
import { installKafka } from '../support/kafka/index.js';
import { arbitraryMessage } from './message-spec';

const PRODUCER_TAGS = [
  'CurrentLeader',
  'NodeEndpoints',
  'SupportedFeatures',
  'FinalizedFeaturesEpoch',
  'FinalizedFeatures',
];

/** The encoder takes `records` as chunks, and the decoder gives one Buffer. */
function withChunks(value, name) {
  if (Buffer.isBuffer(value)) return name === 'records' ? [value.subarray(0, 3), value.subarray(3)] : value;
  if (Array.isArray(value)) return value.map((element) => withChunks(element));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, withChunks(field, key)]));
}

describeWith(['jar', 'javac', 'mvn'], "our schemas against Kafka's own message specs", () => {
  let directory = '';
  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'millrace-specs-'));
    const clients = (await installKafka())
      .split(delimiter)
      .find((path) => basename(path).startsWith('kafka-clients-'));
    execFileSync('jar', ['xf', clients, 'common/message'], { cwd: directory });
  }, 300_000);
  afterAll(() => rmSync(directory, { recursive: true, force: true }));

  function check(api, kind, predicate) {
    const text = readFileSync(join(directory, `common/message/${api.name}${kind}.json`), 'utf8');
    const spec = JSON.parse(text.replace(/^\s*\/\/.*$/gm, ''));
    expect(spec.apiKey).toBe(api.key);
    for (const version of versionsOf(api)) {
      const { arbitrary, isFlexible } = arbitraryMessage(
        spec,
        version,
        api.name === 'Fetch' ? [] : PRODUCER_TAGS,
      );
      const property = fc.property(arbitrary, (sample) => predicate(sample, version, isFlexible));
      fc.assert(property, { seed: version, numRuns: 12 });
    }
  }

  it.each(allApis)('$name requests, in every version', (api) => {
    check(api, 'Request', ({ value, bytes }, version, isFlexible) => {
      const header = [0, api.key, 0, version, 0, 0, 0, 7, 0, 1, 0x63, ...(isFlexible ? [0] : [])];
      const frame = Buffer.concat([Buffer.from(header), bytes]);
      expect(protocol.decodeRequest(api, version, frame)).toMatchObject(value);
      const encoded = Buffer.concat(protocol.encodeRequest(api, version, 7, 'c', withChunks(value)));
      expect(encoded.toString('hex', 4)).toBe(frame.toString('hex'));
    });
  });

  it.each(allApis)('$name responses, in every version', (api) => {
    check(api, 'Response', ({ value, bytes }, version, isFlexible) => {
      const isApiVersions = api === protocol.ApiVersions;
      fc.pre(!isApiVersions || value.errorCode !== protocol.KafkaError.UNSUPPORTED_VERSION);
      const frame = Buffer.concat([
        Buffer.of(0, 0, 0, 7, ...(isFlexible && !isApiVersions ? [0] : [])),
        bytes,
      ]);
      expect(protocol.decodeResponse(api, version, frame)).toMatchObject(value);
      const encoded = Buffer.concat(protocol.encodeResponse(api, version, 7, withChunks(value)));
      expect(encoded.toString('hex', 4)).toBe(frame.toString('hex'));
    });
  });
});
