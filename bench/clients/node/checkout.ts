import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ProducerOptions } from 'millrace';
import { root } from '../../lib/paths';
import type { Options } from './driver';

const OPTION_PREFIX = 'option.';

/** Loads one built entry, such as `index`, from the checkout of millrace that the job names. */
export function importEntry({ checkout = root }: Pick<Options, 'checkout'>, entry: string) {
  return import(pathToFileURL(join(checkout, `dist/${entry}.js`)).href);
}

export function versionOf({ checkout = root }: Options): string {
  return JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8')).version;
}

/** The producer's options that were given as `option.NAME` settings. */
export function chosenOptions(options: Options): Partial<ProducerOptions> {
  const chosen = Object.entries(options).filter(([name]) => name.startsWith(OPTION_PREFIX));
  return Object.fromEntries(chosen.map(([name, value]) => [name.slice(OPTION_PREFIX.length), value]));
}
