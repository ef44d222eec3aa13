import { deepStrictEqual, ok } from 'node:assert';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

for (const specifier of process.argv.slice(2)) {
  const names = Object.keys(await import(specifier));
  ok(names.length > 0, `${specifier} exports nothing`);
  deepStrictEqual(Object.keys(require(specifier)).sort(), names);
}
