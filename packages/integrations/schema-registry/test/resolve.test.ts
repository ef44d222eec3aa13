import { createRegistry } from 'millrace/schema-registry';
import { expect, it, onTestFinished, vi } from 'vitest';
import { scriptedRegistry } from './scripted-registry';
import { hexOf } from './serializing';

const record = (name, types) =>
  JSON.stringify({
    type: 'record',
    name,
    fields: Object.entries(types).map(([name, type]) => ({ name, type })),
  });
const reference = (name, subject) => ({ name, subject, version: 1 });

it("finds a reference in its parent's context, unless it names its own", async () => {
  const order = { schema: record('Order', { total: 'Money' }), references: [reference('Money', 'money')] };
  const subjects = {
    ':.prod:orders-value': order,
    ':.prod:money': {
      schema: record('Money', { net: 'Net' }),
      references: [reference('Net', ':.shared:net')],
    },
    ':.shared:net': { schema: record('Net', { n: 'Cents' }), references: [reference('Cents', 'cents')] },
    ':.shared:cents': { schema: record('Cents', { n: 'int' }) },
    // The registry answers with the subject in which it found an id.
    ids: { ...order, subject: ':.prod:orders-value' },
  };
  const { url, requests } = await scriptedRegistry((request) => {
    const found = subjects[decodeURIComponent(request.url.split('/')[2])];
    return found ? [200, { id: 1, version: 1, ...found }] : [404, { error_code: 40401 }];
  });
  for (const options of [
    { subject: ':.prod:orders-value' },
    { id: 1 },
    { topic: ':.prod:orders', ...order },
  ]) {
    const serialize = await createRegistry({ url }).avro(options);
    expect(hexOf(serialize({ total: { net: { n: { n: 1 } } } }))).toBe('02');
  }
  expect(JSON.parse(requests.at(-1).body).references).toEqual(order.references);
});

const ENCRYPT = { name: 'hide', kind: 'TRANSFORM', mode: 'WRITEREAD', type: 'ENCRYPT' };

async function registryWith(ruleSet) {
  const { url } = await scriptedRegistry(({ url }) => [
    200,
    url.endsWith('/versions') ? { id: 1 } : { id: 1, version: 1, schema: '"int"', ruleSet },
  ]);
  return createRegistry({ url });
}

it.each([{ domainRules: [ENCRYPT] }, { encodingRules: [{ ...ENCRYPT, mode: 'WRITE' }], enableAt: 'CLIENT' }])(
  'refuses a schema with the rules %j, however it is found',
  async (ruleSet) => {
    const registry = await registryWith(ruleSet);
    for (const choice of [
      {},
      { version: 1 },
      { id: 1 },
      { schema: 'int' },
      { schema: 'int', register: true },
    ]) {
      await expect(registry.avro({ topic: 't', ...choice })).rejects.toMatchObject({
        code: 'INVALID_SCHEMA',
        message: expect.stringMatching(/"hide" \(ENCRYPT\).*ignoreRules/),
      });
      expect(hexOf((await registry.avro({ topic: 't', ...choice, ignoreRules: true }))(1))).toBe('02');
    }
  },
);

it('warns of a condition, and says nothing of rules that no producer runs', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  for (const ruleSet of [
    null,
    {
      domainRules: [
        { ...ENCRYPT, disabled: true },
        { ...ENCRYPT, mode: 'READ' },
      ],
    },
    { migrationRules: [{ ...ENCRYPT, mode: 'UPGRADE' }], domainRules: null },
    { domainRules: [ENCRYPT], enableAt: 'GATEWAY' },
    { domainRules: [{ name: 'positive', kind: 'CONDITION', mode: 'WRITE', type: 'CEL' }] },
  ]) {
    await (await registryWith(ruleSet)).avro({ topic: 't' });
  }
  expect(warn.mock.calls).toEqual([
    [expect.stringContaining('"positive"'), { code: 'MILLRACE_RULES_NOT_CHECKED' }],
  ]);
});

it('makes a serializer from an id and a schema without asking a registry', async () => {
  const { url, requests } = await scriptedRegistry();
  for (const registry of [createRegistry(), createRegistry({ url })]) {
    const serialize = await registry.avro({ id: 7, schema: 'int' });
    expect([serialize.id, ...serialize(1)]).toEqual([7, 0, 0, 0, 0, 7, 2]);
  }
  expect(requests).toEqual([]);
  for (const options of [
    { id: 7 },
    { topic: 't', schema: 'int' },
    { id: 7, schema: 'A', references: [reference('A', 'a')] },
  ]) {
    await expect(createRegistry().avro(options)).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringContaining('needs both id and schema'),
    });
  }
});
