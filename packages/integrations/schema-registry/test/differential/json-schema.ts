// networknt's validator for Java judges each value before it is written, and then the stored text.

const DIALECTS = {
  4: 'http://json-schema.org/draft-04/schema#',
  6: 'http://json-schema.org/draft-06/schema#',
  7: 'http://json-schema.org/draft-07/schema#',
  2019: 'https://json-schema.org/draft/2019-09/schema',
  2020: 'https://json-schema.org/draft/2020-12/schema',
};
const NAMES = ['a', 'b', 'id', 'type', 'constructor', 'a/b'];
const NUMBERS = [0, 1, -1, 3, 10, 4.35, 19.99, 0.07, 0.1 + 0.2, 1e-7, 2 ** 53, 1e20];
const TEXTS = ['', 'a', '5', 'true', 'AB-1', 'é-1', '😀', 'a_b'];
const PATTERNS = ['^[A-Z]+\\-[0-9]+$', '^.$', '^\\p{L}\\-', '^[\\w-.]+$', 'a\\_b', '^\\d*$'];
const CHANGING = [
  { removeAdditional: true },
  { removeAdditional: 'all' },
  { coerceTypes: true },
  { useDefaults: true },
];

/** Returns a schema, and a function that makes values which often fit it. */
function makeSchema(chance, draft, targets, depth) {
  const { pick, oneIn, some } = chance;
  const inner = () => makeSchema(chance, draft, targets, depth + 1);
  const sometimes = (keywords) => (oneIn(3) ? keywords : {});
  const anything = () =>
    pick([
      null,
      true,
      pick(NUMBERS),
      pick(TEXTS),
      [],
      {},
      [undefined],
      { a: undefined },
      { toJSON: () => ({ a: 1 }) },
    ]);
  const made = (schema, makeValue) => ({ schema, value: () => (oneIn(10) ? anything() : makeValue()) });
  const kinds = ['number', 'string', 'enum', 'nullable', ...(targets.length > 0 ? ['ref'] : [])];
  switch (
    depth === 0 && !oneIn(4) ? 'object' : pick(depth < 3 ? [...kinds, 'object', 'array', 'choice'] : kinds)
  ) {
    case 'number': {
      const limit = pick([0, 1, 4.35]);
      const exclusive =
        draft === 4 ? { minimum: limit, exclusiveMinimum: oneIn(2) } : { exclusiveMinimum: limit };
      const checks = { ...sometimes(exclusive), ...sometimes({ multipleOf: pick([0.01, 0.05, 3]) }) };
      return made({ type: pick(['number', 'integer']), ...checks, ...sometimes({ default: 3 }) }, () =>
        pick(NUMBERS),
      );
    }
    case 'string': {
      const checks = { ...sometimes({ pattern: pick(PATTERNS) }), ...sometimes({ maxLength: 1 }) };
      return made({ type: 'string', ...checks, ...sometimes({ nullable: true }) }, () =>
        pick([...TEXTS, new Date(0)]),
      );
    }
    case 'enum': {
      const members = some([null, 1, 'a', [1], { a: 1 }, { valueOf: 1 }], 1, 3);
      return made(oneIn(3) ? { const: members[0] } : { enum: members }, () => pick(members));
    }
    case 'nullable':
      return made({ type: ['null', 'number'] }, () => pick([null, 1, 2, 3, Number.NaN]));
    case 'ref': {
      const { $ref, value } = pick(targets);
      return made({ $ref, ...sometimes({ maxLength: 0, maximum: 0 }) }, value);
    }
    case 'array': {
      const [first, rest] = [inner(), inner()];
      const tuple =
        draft === 2020
          ? { prefixItems: [first.schema], items: rest.schema }
          : { items: [first.schema], additionalItems: rest.schema };
      const isTuple = oneIn(3);
      const checks = {
        ...sometimes({ uniqueItems: true }),
        ...sometimes({ contains: rest.schema }),
        ...sometimes(pick([{ minItems: 1 }, { maxItems: 1 }])),
      };
      return made({ type: 'array', ...(isTuple ? tuple : { items: rest.schema }), ...checks }, () =>
        chance.times(chance.below(3), (at) => (isTuple && at === 0 ? first : rest).value()),
      );
    }
    case 'choice': {
      const parts = [inner(), inner()];
      const [a, b] = parts.map(({ schema }) => schema);
      const schema = pick([
        { anyOf: [a, b] },
        { oneOf: [a, b] },
        { allOf: [a, b] },
        { not: a },
        { if: a, else: b },
      ]);
      const closed = sometimes({ unevaluatedProperties: false, unevaluatedItems: false });
      return made({ ...schema, ...closed }, () => pick(parts).value());
    }
    default: {
      const parts = some(NAMES, 1, 3).map((name) => [name, inner()]);
      const schema = {
        type: 'object',
        properties: Object.fromEntries(parts.map(([name, { schema }]) => [name, schema])),
        ...sometimes({ required: [oneIn(4) ? pick(NAMES) : parts[0][0]] }),
        ...pick([
          {},
          {},
          { additionalProperties: false },
          { additionalProperties: false },
          { additionalProperties: parts[0][1].schema },
          { unevaluatedProperties: false },
        ]),
        ...sometimes({
          [draft < 2019 ? 'dependencies' : 'dependentRequired']: { [pick(NAMES)]: [pick(NAMES)] },
        }),
      };
      return made(schema, () => ({
        ...Object.fromEntries(parts.filter(() => !oneIn(5)).map(([name, { value }]) => [name, value()])),
        ...(oneIn(5) && { password: 'secret' }),
      }));
    }
  }
}

/** The path of the first NaN, which JSON would store as null. */
function pathOfNaN(value, path = []) {
  if (Number.isNaN(value)) return path;
  const members = Array.isArray(value)
    ? [...value.entries()]
    : Object.entries(typeof value === 'object' ? (value ?? {}) : {});
  return members.map(([key, member]) => pathOfNaN(member, [...path, key])).find(Boolean);
}

export async function jsonSchemaCase(chance, { judge }) {
  const draft = Number(chance.pick(Object.keys(DIALECTS)));
  const $schema = DIALECTS[draft];
  const [targets, references] = [[], []];
  for (const name of chance.some(['one.json', 'two.json'], 0, 2)) {
    const { schema, value } = makeSchema(chance, draft, [...targets], 2);
    references.push({ name, schema: JSON.stringify({ $schema, ...schema }) });
    targets.push({ $ref: name, value });
  }
  const local = makeSchema(chance, draft, [...targets], 2);
  targets.push({ $ref: '#/definitions/local', value: local.value });
  const main = makeSchema(chance, draft, targets, 0);
  const schema = JSON.stringify({ $schema, ...main.schema, definitions: { local: local.schema } });
  const schemas = Object.fromEntries(
    [...references, { name: 'main.json', schema }].map((one) => [one.name, one.schema]),
  );
  async function problemsOf(texts) {
    const answer = await judge.ask({ ask: 'validate', schemas, texts });
    if (answer.error) throw new Error(answer.error);
    return answer;
  }

  const ajv = chance.oneIn(2) ? chance.pick(CHANGING) : undefined;
  const values = chance.times(20, main.value);
  const problems = await problemsOf(values.map((value) => JSON.stringify(value)));
  return {
    schema,
    references,
    options: { ajv },
    samples: values.map((value, at) => ({
      value,
      faultPath: pathOfNaN(value),
      mayBeRefused: ajv !== undefined || problems[at].length > 0,
    })),
    async check(stored) {
      const found = await problemsOf(stored.map(({ body }) => `${body}`));
      return stored.map(({ body, value }, at) => {
        if (found[at].length > 0) return `the validator refuses the stored ${body}: ${found[at]}`;
        return ajv || `${body}` === JSON.stringify(value) ? undefined : `${body} was stored`;
      });
    },
  };
}
