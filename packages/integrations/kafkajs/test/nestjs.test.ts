import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { declarations } from '../../../../scripts/declarations.js';
import { root } from '../../../../scripts/files.js';
import { tsc } from '../../../../scripts/tsc.js';
import { describeKafka } from '../../../../test/support/kafka/describe.js';
import { installPackages } from '../../../../test/support/packages.js';

const NEST = {
  '@nestjs/common': '12.7.2',
  '@nestjs/core': '12.7.0',
  '@nestjs/microservices': '12.6.3',
  'reflect-metadata': '0.2.2',
  rxjs: '7.8.2',
};

const APPLICATION = `
  import { Module } from '@nestjs/common';
  import { NestFactory } from '@nestjs/core';
  import { lastValueFrom } from 'rxjs';
  import { kafkaModule } from './recipe.mjs';

  class App {}
  Module({ imports: [kafkaModule] })(App);
  const app = await NestFactory.createApplicationContext(App, { logger: ['error'] });
  const [client, topic] = [app.get('KAFKA'), process.argv[2]];
  await lastValueFrom(client.emit(topic, { key: 'a', value: { cents: 950 }, headers: { by: 'nest' } }));
  await lastValueFrom(client.emitBatch(topic, { messages: [{ value: 1 }, { value: 'two' }] }));
  await app.close();`;

/** Writes `recipe.mjs`, and resolves to what strict TypeScript has against the recipe. */
async function compileRecipe(folder) {
  for (const [name, text] of Object.entries(await declarations()))
    writeFileSync(join(folder, `${name}.d.ts`), text);
  const compilerOptions = {
    strict: true,
    skipLibCheck: true,
    module: 'nodenext',
    target: 'es2022',
    typeRoots: [join(root, 'node_modules/@types')],
    types: ['node'],
    paths: { millrace: ['./index.d.ts'], 'millrace/*': ['./*.d.ts'] },
  };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ files: ['recipe.mts'], compilerOptions }));
  const compiling = promisify(execFile)(process.execPath, [tsc], { cwd: folder });
  return (await compiling.catch((error) => ({ stdout: error.stdout || error.message }))).stdout;
}

describeKafka('NestJS', (kafka) => {
  it("emits by the manual's recipe, which strict TypeScript compiles", { timeout: 300_000 }, async ({
    onTestFinished,
  }) => {
    const installed = dirname(dirname((await installPackages(NEST)).resolve('reflect-metadata')));
    const folder = mkdtempSync(join(installed, '../app-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(root, join(folder, 'node_modules/millrace'));
    const page = readFileSync(join(root, 'docs/kafkajs.md'), 'utf8');
    const [, recipe] = /```ts run-by-test\n(.*?)```/s.exec(page);
    writeFileSync(join(folder, 'recipe.mts'), recipe.replace('localhost:9092', kafka.brokers));
    expect(await compileRecipe(folder)).toBe('');
    writeFileSync(join(folder, 'app.mjs'), APPLICATION);

    const topic = await kafka.createTopic();
    await promisify(execFile)(process.execPath, ['app.mjs', topic], { cwd: folder, timeout: 120_000 });
    const records = await kafka.read(topic);
    expect(records.map(({ value }) => `${value}`)).toEqual(['{"cents":950}', '1', 'two']);
    expect(`${records[0].key} ${records[0].headers}`).toBe('a by,nest');
  });
});
