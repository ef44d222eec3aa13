import type { ErrorObject, ValidateFunction } from 'ajv';
import { mismatch, mustBe, pathIn } from '../errors';
import type { RegistryError } from '../types';
import { type Format, missingPackage } from './format';
import { framed } from './framing';

/** Registered schemas carry keywords of other tools, and the standard lets `format` go unchecked. */
const DEFAULTS = { strict: false, validateSchema: false, logger: false } as const;

export async function jsonSchema(options: object | undefined): Promise<Format> {
  const [draft7, draft2019, draft2020] = await Promise.all([
    import('ajv').catch((cause) => missingPackage('ajv', cause)),
    import('ajv/dist/2019.js').catch((cause) => missingPackage('ajv', cause)),
    import('ajv/dist/2020.js').catch((cause) => missingPackage('ajv', cause)),
  ]);

  function validatorClassFor(dialect: string) {
    if (dialect.includes('2020-12')) return draft2020.Ajv2020;
    return dialect.includes('2019-09') ? draft2019.Ajv2019 : draft7.Ajv;
  }

  return {
    type: 'JSON',
    toText: (schema) => (typeof schema === 'string' ? schema : JSON.stringify(schema)),
    compile(text, imports) {
      const schema = JSON.parse(text);
      const ajv = new (validatorClassFor(`${schema.$schema}`))({ ...DEFAULTS, ...options });
      for (const imported of imports) {
        // A `$ref` is relative to the `$id` of the schema in which it stands.
        const name = ajv.opts.uriResolver.resolve(schema.$id ?? '', imported.name);
        ajv.addSchema(JSON.parse(imported.text), name);
      }
      // Its validator would return a promise, which would pass for success.
      if (schema.$async) throw new Error('$async is not supported');
      const validate = ajv.compile(schema);
      return { recordName: schema.title, serializer: (id) => serializer(validate, id) };
    },
  };
}

function serializer(validate: ValidateFunction, id: number): (data: unknown) => Buffer {
  const frame = framed<string>(id, (text, slab, start) => {
    const end = start + Buffer.byteLength(text);
    if (end <= slab.length) slab.write(text, start);
    return end;
  });
  return (data) => {
    const text = stringify(data, id);
    // What consumers will read is checked, not `data`: a Date has become a string by now, and NaN null.
    const written: unknown = JSON.parse(text);
    if (!validate(written)) throw toMismatch(validate.errors as ErrorObject[], written, id);
    return frame(text);
  };
}

function stringify(data: unknown, id: number): string {
  let text: string | undefined;
  try {
    text = JSON.stringify(data);
  } catch (cause) {
    throw Object.assign(mismatch(id, [], 'holds what JSON cannot, such as a bigint or a cycle'), { cause });
  }
  if (text === undefined) throw mismatch(id, [], mustBe('JSON', data));
  return text;
}

function toMismatch(errors: ErrorObject[], written: unknown, id: number): RegistryError {
  // A choice such as `oneOf` has an error for each alternative, and the deepest says most.
  const depth = (error: ErrorObject) =>
    error.instancePath.split('/').length + Number(error.keyword === 'required');
  const { instancePath, params, message } = errors.reduce((best, next) =>
    depth(next) > depth(best) ? next : best,
  );
  const steps = instancePath.split('/').map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const path = pathIn(written, steps.slice(1));
  if (params.missingProperty !== undefined)
    return mismatch(id, [...path, params.missingProperty], 'is missing');
  const extra = params.additionalProperty ?? params.unevaluatedProperty;
  if (extra !== undefined) return mismatch(id, [...path, extra], 'is not in the schema');
  return mismatch(id, path, message ?? 'is not valid');
}
