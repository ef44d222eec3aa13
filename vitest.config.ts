import { defineConfig } from 'vitest/config';
import { watForVite } from './scripts/assemble.js';
import { aliases } from './scripts/bundle.js';

export default defineConfig({
  plugins: [watForVite],
  resolve: { alias: aliases() },
  test: {
    include: ['**/*.test.ts'],
    exclude: ['**/node_modules/**', '.cache/**'],
    globalSetup: ['test/support/global-setup.ts'],
    reporters: ['default', './test/support/summary-reporter.js'],
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 60_000,
    hookTimeout: 180_000,
    // One more than CI has cores, because suites on real Kafka spend much of their time waiting.
    maxWorkers: 3,
  },
});
