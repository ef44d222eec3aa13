import { defineConfig } from 'vitest/config';
import { aliases } from './scripts/bundle.js';

export default defineConfig({
  resolve: { alias: aliases() },
  test: {
    include: ['{packages,workers}/*/test/**/*.test.ts', '{shared-memory/test,test}/**/*.test.ts'],
    globalSetup: ['test/support/global-setup.ts'],
    reporters: ['default', './test/support/summary-reporter.js'],
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 60_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
  },
});
