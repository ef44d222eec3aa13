// Generated schemas and values, read back by each format's reference implementation.
// SERIALIZER_SEEDS takes a seed or a range. SERIALIZER_CHECKOUT names another built checkout to put to the test.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { inspect, isDeepStrictEqual } from 'node:util';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { root } from '../../../../../scripts/files.js';
import { describeWith } from '../../../../../test/support/describe-with.js';
import { scriptedRegistry } from '../scripted-registry';
import { avroCase } from './avro';
import { chanceOf } from './chance';
import { jsonSchemaCase } from './json-schema';
import { builtInCase, protobufCase } from './protobuf';
import { installTools, startJudge } from './tools';

const [first, last = first] = (process.env.SERIALIZER_SEEDS ?? '1-100').split('-').map(Number);
const seeds = Array.from({ length: last - first + 1 }, (_, index) => first + index);
const { createRegistry } = await import(
  resolve(process.env.SERIALIZER_CHECKOUT ?? root, 'dist/schema-registry.js')
);

/** Serves the current case. If it lies in a context, the default one has namesakes from the case before it. */
async function registryFor(current) {
  const { url } = await scriptedRegistry((request) => {
    const [, context = '', subject] = /^(:\.test:)?(.*)/.exec(decodeURIComponent(request.url.split('/')[2]));
    const { schema, references, context: own, decoys } = current();
    const named = (list) => list.find(({ name }) => name === subject);
    const links = references.map(({ name }) => ({ name, subject: name, version: 1 }));
    const found =
      subject === 'main'
        ? { schema, references: links }
        : (context !== own && named(decoys)) || named(references);
    return [200, { id: 1, version: 1, ...found }];
  });
  return createRegistry({ url });
}

/** Returns the samples that were stored, and reports each that was wrongly taken or refused. */
function write(serialize, samples, report) {
  return samples.flatMap((sample) => {
    const { value, faultPath, mayBeRefused } = sample;
    let body: Buffer;
    try {
      body = serialize(value).subarray(5);
    } catch (error) {
      const isRight = mayBeRefused
        ? Array.isArray(error.path)
        : faultPath && isDeepStrictEqual(error.path, faultPath);
      if (error.code !== 'SCHEMA_MISMATCH' || !isRight) report('wrongly refused', error.message, sample);
      return [];
    }
    if (!faultPath) return [{ ...sample, body }];
    report('stored what cannot fit', `at ${JSON.stringify(faultPath)}`, sample);
    return [];
  });
}

describeWith(['java', 'javac', 'jar', 'mvn'], 'The serializers beside the reference implementations', () => {
  const place = {};
  beforeAll(async () => {
    place.tools = await installTools();
    place.judge = startJudge(place.tools);
    place.folder = mkdtempSync(join(tmpdir(), 'millrace-differential-'));
  }, 400_000);
  afterAll(async () => {
    await place.judge?.stop();
    if (place.folder) rmSync(place.folder, { recursive: true });
  });

  it.each([
    ['Avro', 'avro', avroCase, seeds],
    ['Protobuf', 'protobuf', protobufCase, seeds],
    ["Google's built-in types", 'protobuf', builtInCase, seeds.slice(0, 1)],
    ['JSON Schema', 'jsonSchema', jsonSchemaCase, seeds],
  ])(
    'stores %s exactly, or refuses it with its path',
    { timeout: 60_000 + 2000 * seeds.length },
    async (title, method, makeCase, seeds) => {
      let made = { references: [] };
      const registry = await registryFor(() => made);
      const [findings, counts] = [{}, { values: 0, stored: 0 }];
      for (const seed of seeds) {
        made = {
          ...(await makeCase(chanceOf(`${method} ${seed}`), place)),
          context: seed % 2 ? '' : ':.test:',
          decoys: made.references,
        };
        function report(kind, detail, { value } = {}) {
          const texts = [...made.references, made].map(({ schema }) => schema).join('\n');
          findings[kind] ??= {
            seeds: new Set(),
            first: `${detail}\n${inspect([value, made.options], { depth: 9 })}\n${texts}`,
          };
          findings[kind].seeds.add(seed);
        }
        const serialize = await registry[method]({ subject: `${made.context}main`, ...made.options }).catch(
          (error) => report('did not load', error.message),
        );
        if (!serialize) continue;
        const stored = write(serialize, made.samples, report);
        for (const [at, problem] of (await made.check(stored)).entries()) {
          if (problem)
            report(
              `stored wrong data${made.context && ', in a context'}${made.options.ajv ? ', with options of ajv' : ''}`,
              problem,
              stored[at],
            );
        }
        counts.values += made.samples.length;
        counts.stored += stored.length;
      }
      if (process.env.SERIALIZER_SEEDS)
        console.log(`${title}: ${counts.stored} of ${counts.values} values were stored.`);
      const lines = Object.entries(findings).map(
        ([kind, { seeds, first }]) => `${kind}, with seeds ${[...seeds]}: ${first}`,
      );
      expect(lines.length, lines.join('\n\n')).toBe(0);
      // A serializer that refused everything would otherwise pass where refusal is allowed.
      if (seeds.length >= 20) expect(counts.stored).toBeGreaterThan(counts.values / 4);
    },
  );
});
