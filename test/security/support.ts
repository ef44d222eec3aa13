import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { createProducer } from 'millrace';
import { expect, onTestFinished } from 'vitest';

export const builtFile = (name) => fileURLToPath(new URL(`../../dist/${name}`, import.meta.url));

/** A producer that is closed when the test ends. */
export function openProducer(options) {
  const producer = createProducer(options);
  onTestFinished(async () => void (await producer.close({ timeoutMs: 0 })));
  return producer;
}

export const failureOf = (promise) =>
  promise.then(
    () => expect.fail('It should have failed.'),
    (error) => error,
  );

export function runNode(args: string[], input = '') {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, args, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    if (input) child.stdin.end(input);
  });
}

export const asArguments = (properties) =>
  Object.entries(properties).map(([name, value]) => `${name}=${value}`);

/** Runs `millrace doctor`. `failures` holds its FAIL lines, as `step: detail`. */
export async function doctor(args: string[], properties = {}) {
  const flags = asArguments(properties).flatMap((property) => ['-X', property]);
  const result = await runNode([builtFile('cli.js'), 'doctor', ...args, ...flags]);
  const lines = [...result.stdout.matchAll(/^ {2}FAIL {2}(.+?) {2,}(.*)$/gm)];
  return { ...result, failures: lines.map(([, step, text]) => `${step}: ${text}`) };
}

/** A mock peer's metadata for the topic `logs`, with one partition for each leader. */
export const topicLedBy = (leaders) => ({
  errorCode: 0,
  name: 'logs',
  isInternal: false,
  partitions: leaders.map((leaderId, partitionIndex) => ({
    errorCode: 0,
    partitionIndex,
    leaderId,
    replicaNodes: [],
    isrNodes: [],
  })),
});
