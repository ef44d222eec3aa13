import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { projectFiles, root } from './files.js';
import { circles, violations } from './import-rules.js';

const [base = root] = process.argv.slice(2);
const files = projectFiles(base).filter(
  (file) =>
    /^(packages|workers|shared-memory|examples)\/.*\.[cm]?[jt]s$/.test(file) && !file.includes('/test/'),
);
const texts = new Map(files.map((file) => [file, readFileSync(join(base, file), 'utf8')]));
const found = [...files.flatMap((file) => violations(file, texts.get(file))), ...circles(texts)];

for (const line of found) console.error(line);
console.log(`Checked the imports of ${files.length} files: ${found.length} broke a rule.`);
process.exitCode = found.length > 0 || files.length === 0 ? 1 : 0;
