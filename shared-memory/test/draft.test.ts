import { Draft, HeaderMemo } from '@millrace/shared-memory';
import fc from 'fast-check';
import { expect, it } from 'vitest';

function bodyOf(fields, memo) {
  const draft = new Draft();
  draft.value = 'value';
  draft.headerFields = draft.headers.push(...fields);
  draft.encodedHeaders = memo?.recall(draft) ?? null;
  return { body: Buffer.from(draft.encodeBody()), wasRecalled: draft.encodedHeaders !== null };
}

it('encodes repeated headers as it does fresh ones, however they change', () => {
  const reused = Buffer.alloc(20);
  const name = fc.constantFrom('source', 'a', 'naïve-and-rather-long');
  const value = fc.constantFrom('checkout', '', null, '€'.repeat(200), reused);
  const stretch = fc.tuple(fc.array(fc.tuple(name, value), { minLength: 1, maxLength: 3 }), fc.nat(20));
  let recalled = 0;
  fc.assert(
    fc.property(fc.array(stretch), (stretches) => {
      const memo = new HeaderMemo();
      for (const [headers, repeats] of stretches) {
        for (let turn = 0; turn <= repeats; turn++) {
          reused.fill(turn);
          const { body, wasRecalled } = bodyOf(headers.flat(), memo);
          expect(body.equals(bodyOf(headers.flat()).body)).toBe(true);
          if (wasRecalled) recalled++;
        }
      }
    }),
    { seed: 1 },
  );
  expect(recalled).toBeGreaterThan(100);
});

it('copies bytes that spell a signalling NaN exactly, at every length', () => {
  const patterns = ['010000000000f07f', '010000000000f0ff', '000000000000f07f000000000000f0ff', 'ff'];
  for (const pattern of patterns) {
    for (let length = 0; length < 400; length++) {
      const draft = new Draft();
      draft.value = Buffer.alloc(length, pattern, 'hex');
      expect(Buffer.from(draft.encodeBody().subarray(-1 - length, -1))).toEqual(draft.value);
    }
  }
});
