// The quick tests, on the source and with no build. `vitest.config.ts` runs them too, against the built files.
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { watForVite } from './scripts/assemble.js';
import { aliases, libraries, root } from './scripts/bundle.js';
import { senderForVite, unitTests } from './test/support/unit.js';

const published = Object.entries(libraries).map(([name, file]) => ({
  find: new RegExp(name === 'index' ? '^millrace$' : `^millrace/${name}$`),
  replacement: join(root, file),
}));

export default defineConfig({
  plugins: [watForVite, senderForVite],
  resolve: { alias: [...published, ...aliases()] },
  test: { include: unitTests(), testTimeout: 60_000, maxWorkers: 3 },
});
