import type { Options } from 'ajv';
import type { Format } from '../format';
import { framed } from '../framing';
import { refuse } from '../mismatch';
import type { Write } from '../slab';
import { UNCHANGING, type Validator, validatorFor } from './validator';
import { toJson } from './values';
import { changedCopy } from './verdict';
import { jsonWriter } from './writer';

export function jsonSchema(given: Options = {}): Format {
  // ajv also takes keywords as an object, by their names.
  const byName = (keywords: object) =>
    Object.entries(keywords).map(([keyword, rest]) => ({ keyword, ...rest }));
  const options = {
    ...given,
    keywords: Array.isArray(given.keywords) ? given.keywords : byName(given.keywords ?? {}),
  };
  return {
    type: 'JSON',
    toText: (schema) => (typeof schema === 'string' ? schema : JSON.stringify(schema)),
    async compile(text, imports) {
      const keywords = options.keywords.filter((keyword) => !(keyword as { modifying?: boolean }).modifying);
      const changesData =
        keywords.length < options.keywords.length ||
        Object.keys(UNCHANGING).some((name) => options[name as keyof Options]);
      const write = jsonWriter(await validatorFor(text, imports, { ...options, ...UNCHANGING, keywords }));
      const writeBody = changesData
        ? changingFirst(await validatorFor(text, imports, options), write)
        : write;
      return { recordName: JSON.parse(text).title, serializer: (id) => framed(id, writeBody) };
    },
  };
}

function changingFirst({ root, compile }: Validator, write: Write): Write {
  const change = compile(root);
  return (data, slab, at) => {
    const json = toJson(data, '');
    if (json === undefined) refuse('JSON', data);
    return write(changedCopy(change, json), slab, at);
  };
}
