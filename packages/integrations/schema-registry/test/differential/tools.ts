import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { root } from '../../../../../scripts/files.js';
import { cached } from '../../../../../test/support/cached.js';

const run = promisify(execFile);
const [pom, source] = ['pom.xml', 'Judge.java'].map((file) =>
  fileURLToPath(new URL(`java/${file}`, import.meta.url)),
);
const platform = `${process.platform === 'darwin' ? 'osx' : 'linux'}-${process.arch === 'arm64' ? 'aarch_64' : 'x86_64'}`;

/** Fetches Apache Avro, protoc and a JSON Schema validator from Maven Central. Returns their folder. */
export function installTools() {
  const digest = createHash('sha256').update(readFileSync(pom)).update(readFileSync(source)).digest('hex');
  return cached(join(root, '.cache/differential', digest.slice(0, 12)), async (cwd) => {
    await run('mvn', [
      ...['--batch-mode', '--quiet', '--file', pom, `-Dplatform=${platform}`, `-DoutputDirectory=${cwd}`],
      ...['org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies', '-Dmdep.stripVersion'],
      ...['-Dmdep.stripClassifier', `-DmarkersDirectory=${cwd}`],
    ]);
    chmodSync(join(cwd, 'protoc.exe'), 0o755);
    await run('jar', ['xf', 'protobuf-java.jar', 'google/protobuf'], { cwd });
    await run('jar', ['xf', 'proto-google-common-protos.jar', 'google/type'], { cwd });
    await run(
      'javac',
      ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-nowarn', '-cp', '*', '-d', '.', source],
      { cwd },
    );
  });
}

/** Starts Judge.java, which takes one question at a time. */
export function startJudge(tools) {
  const flags = [
    '-XX:TieredStopAtLevel=1',
    '-XX:+UseSerialGC',
    '-Xmx512m',
    '-Dorg.apache.avro.fastread=false',
  ];
  const child = spawn('java', [...flags, '-cp', [tools, join(tools, '*')].join(delimiter), 'Judge'], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async ask(request) {
      child.stdin.write(`${JSON.stringify(request)}\n`);
      const { value, done } = await lines.next();
      if (done) throw new Error('The Java process has ended.');
      return JSON.parse(value);
    },
    stop() {
      child.stdin.end();
      return exited;
    },
  };
}
