import { badProperty, type Property } from './property';
import { unescapeJava } from './read';

const EXAMPLE = '...PlainLoginModule required username="NAME" password="SECRET";';
const ENTRY = /^([\w.$]+)\s+(?:required|requisite|sufficient|optional)(.*?)[\s;]*$/is;
const OPTION = /\s*([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([!#-&(-:<-~]+))/gsy;

export interface JaasEntry {
  loginModule: string;
  /** By name, as written. */
  options: Map<string, string>;
}

export const malformedJaas = (property: Property): Error =>
  badProperty(property, `must look like this, with straight quotes: ${EXAMPLE}`);

/** Parses the value of `sasl.jaas.config`. */
export function parseJaas(property: Property): JaasEntry {
  const [, loginModule, text] = ENTRY.exec(property.value) ?? [];
  if (loginModule === undefined || text.replace(OPTION, '') !== '') throw malformedJaas(property);
  const options = [...text.matchAll(OPTION)].map(
    ([, name, doubly, singly, bare]) => [name, bare ?? unescapeJava(doubly ?? singly)] as const,
  );
  return { loginModule, options: new Map(options) };
}
