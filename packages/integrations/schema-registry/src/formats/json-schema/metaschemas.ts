// Each class of ajv knows the metaschema of its own draft alone. Those of drafts 6 and 4 are derived from draft 7's.
import type { Ajv } from 'ajv';
import type { Fields } from '../mismatch';

const DRAFT_7 = 'http://json-schema.org/draft-07/schema';
const NEW_IN_7 = [
  '$comment',
  'if',
  'then',
  'else',
  'readOnly',
  'writeOnly',
  'contentMediaType',
  'contentEncoding',
];
const NEW_IN_6 = ['$id', '$ref', 'const', 'contains', 'propertyNames', 'examples'];

interface Metaschema extends Fields {
  properties: Fields;
  definitions: Record<string, Fields>;
}

/** The metaschema of draft 4, 6 or 7, if that is what `uri` names. Each is itself written in draft 7. */
export function oldMetaschema(uri: string, Draft7: typeof Ajv): unknown {
  const draft = Number(/^https?:\/\/json-schema\.org\/draft-0([467])\/schema$/.exec(uri)?.[1]);
  if (!draft) return undefined;
  const schema = structuredClone(new Draft7().schemas[DRAFT_7]?.schema) as Metaschema;
  schema.$id = uri;
  if (draft < 7) for (const keyword of NEW_IN_7) delete schema.properties[keyword];
  if (draft < 6) toDraft4(schema);
  return schema;
}

function toDraft4(schema: Metaschema): void {
  const { properties, definitions } = schema;
  for (const keyword of NEW_IN_6) delete properties[keyword];
  const flagOrSchema = { anyOf: [{ type: 'boolean' }, { $ref: '#' }] };
  Object.assign(properties, {
    id: { type: 'string' },
    $schema: { type: 'string' },
    exclusiveMinimum: { type: 'boolean' },
    exclusiveMaximum: { type: 'boolean' },
    additionalItems: flagOrSchema,
    additionalProperties: flagOrSchema,
  });
  definitions.stringArray.minItems = 1;
  definitions.positiveInteger = definitions.nonNegativeInteger;
  definitions.positiveIntegerDefault0 = definitions.nonNegativeIntegerDefault0;
  schema.type = 'object';
  schema.dependencies = { exclusiveMinimum: ['minimum'], exclusiveMaximum: ['maximum'] };
}
