import type { SourceInfo } from '../format/source-info';
import type { Template } from '../recipe';
import type { Fields } from './fields';

export const FIELD_PREFIX = 'fields.';
export const LABEL_PREFIX = 'kubernetes.labels.';

/** What a template can read. `fields` is absent if the line did not parse. */
export interface Facts {
  sourceInfo: SourceInfo;
  stream?: string;
  fields?: Fields;
}

/** Undefined if the line lacks what the template names. */
export type Fill = (facts: Facts) => string | undefined;

const SOURCE_FACTS: Record<string, Fill> = {
  file: ({ sourceInfo }) => sourceInfo.file,
  host: ({ sourceInfo }) => sourceInfo.host,
  stream: ({ stream }) => stream,
  'kubernetes.namespace': ({ sourceInfo }) => sourceInfo.kubernetes?.namespace,
  'kubernetes.pod': ({ sourceInfo }) => sourceInfo.kubernetes?.pod,
  'kubernetes.uid': ({ sourceInfo }) => sourceInfo.kubernetes?.uid,
  'kubernetes.container': ({ sourceInfo }) => sourceInfo.kubernetes?.container,
};

export const SOURCE_FACT_NAMES = Object.keys(SOURCE_FACTS);

export const templateNames = (template: Template) => template.filter((_, index) => index % 2 === 1);

export const templateText = (template: Template) =>
  template.map((part, index) => (index % 2 === 1 ? `{${part}}` : part)).join('');

function readerOf(name: string): Fill {
  if (name.startsWith(FIELD_PREFIX)) {
    const path = Buffer.from(name.slice(FIELD_PREFIX.length));
    return ({ fields }) => fields?.get(path)?.text();
  }
  if (!name.startsWith(LABEL_PREFIX)) return SOURCE_FACTS[name];
  const label = name.slice(LABEL_PREFIX.length);
  return ({ sourceInfo: { kubernetes } }) =>
    kubernetes?.labels && Object.hasOwn(kubernetes.labels, label) ? kubernetes.labels[label] : undefined;
}

/** What a name stands for is put in as it is, and is never read as a template. */
export function fillerOf(template: Template): Fill {
  const names = templateNames(template);
  const readers = names.map(readerOf);
  const fill: Fill = (facts) => {
    let text = template[0];
    for (let index = 0; index < readers.length; index++) {
      const value = readers[index](facts);
      if (!value) return undefined;
      text += value + template[2 * index + 2];
    }
    return text;
  };
  if (names.some((name) => name === 'stream' || name.startsWith(FIELD_PREFIX))) return fill;
  // All lines of a file give the same text.
  let last: { sourceInfo?: SourceInfo; text?: string } = {};
  return (facts) => {
    if (last.sourceInfo !== facts.sourceInfo) last = { sourceInfo: facts.sourceInfo, text: fill(facts) };
    return last.text;
  };
}
