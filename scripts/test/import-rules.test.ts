import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { inScratchDirectory, root } from '../files.js';
import { circles, violations } from '../import-rules.js';

const core = 'workers/sender/src/core/a.ts';
const batches = 'workers/sender/src/batches/a.ts';

it.each([
  ['packages/protocol/src/a.ts', "import { a } from '@millrace/contract';"],
  ['packages/protocol/src/a.ts', "import type { A } from '../../contract/src/errors';"],
  ['packages/codecs/src/a.ts', "type A = import('@millrace/protocol').A;"],
  ['shared-memory/src/a.ts', "export * from '@millrace/contract';"],
  ['packages/producer/src/a.ts', "await import('../../../workers/sender/src/main');"],
  ['packages/producer/src/a.ts', "import '../../../test/support/programs.js';"],
  ['packages/broker/src/a.ts', "require('millrace');"],
  ['packages/new-integration/src/a.ts', "import { a } from '@millrace/producer';"],
  ['workers/ship/src/a.ts', "import { a } from '@millrace/shared-memory';"],
  ['examples/a/a.js', "import { a } from '../../dist/index.js';"],
  [core, "import { connect } from 'node:net';"],
  [core, "import fs from 'fs';"],
  [core, "import { a } from '../io/timers';"],
  [core, 'const now = Date.now;'],
  [core, 'new Date();'],
  [core, 'performance.now();'],
  [core, 'process.hrtime.bigint();'],
  [core, 'setTimeout(a, 1);'],
  [core, "import { a } from '../batches/a';"],
  [batches, "import type { A } from '../io/a';"],
  [batches, "import { a } from '@millrace/connection';"],
  [batches, 'performance.now();'],
  [batches, 'Math.random();'],
  [batches, "import { Deque as Fields } from '@millrace/shared-memory';"],
  [batches, "import * as all from '@millrace/shared-memory';"],
  ['workers/sender/src/io/a.ts', 'arena.words[0] = 1;'],
  ['packages/producer/src/a.ts', 'const { floats } = arena;'],
  ['workers/sender/src/io/a.ts', 'Atomics.load(view, 0);'],
])('refuses in %s: %s', (file, code) => {
  expect(violations(file, `\n${code}`)).toEqual([expect.stringContaining(`${file}:2: `)]);
});

it.each([
  ['packages/connection/src/a.ts', "import '@millrace/protocol'; import './b'; import 'node:net';"],
  ['packages/integrations/pino/src/a.ts', "import 'millrace'; import 'millrace/serializers'; import 'pino';"],
  ['packages/protocol/src/a.ts', "// import '@millrace/contract';"],
  ['workers/sender/src/io/a.ts', "import '../core/a'; import 'node:net'; Date.now();"],
  [core, "import '@millrace/protocol'; import './b'; new Date(nowMs); state.setTimeout;"],
  [batches, "import '../core/a'; import { SenderArena, State } from '@millrace/shared-memory';"],
])('allows in %s: %s', (file, code) => {
  expect(violations(file, code)).toEqual([]);
});

it('finds a circle of imports, also through types and an index, and none in a diamond', () => {
  const texts = new Map([
    ['x/a.ts', "import './b'; import './c';"],
    ['x/b.ts', "export * from './d';"],
    ['x/c.ts', "import './d';"],
    ['x/d/index.ts', ''],
  ]);
  expect(circles(texts)).toEqual([]);
  texts.set('x/d/index.ts', "import type { A } from '../a';");
  expect(circles(texts)).toEqual([expect.stringContaining('x/a.ts -> x/b.ts -> x/d/index.ts -> x/a.ts')]);
});

it('fails as a command on a tree that breaks a rule', () =>
  inScratchDirectory((directory) => {
    mkdirSync(join(directory, 'packages/protocol/src'), { recursive: true });
    writeFileSync(join(directory, 'packages/protocol/src/a.ts'), "import 'millrace';");
    const check = spawnSync(process.execPath, [join(root, 'scripts/check-imports.js'), directory]);
    expect(check.stderr.toString()).toContain('packages/protocol may not import the public API');
    expect(check.status).toBe(1);
  }));
