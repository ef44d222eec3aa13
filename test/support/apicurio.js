import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cached } from './cached.js';
import { freePort } from './kafka/ports.js';

const VERSION = '2.3.1.Final';
const START_TIMEOUT_MS = 240_000;
const cache = fileURLToPath(new URL('../../.cache/apicurio', import.meta.url));

function install() {
  return cached(join(cache, VERSION), (draft) =>
    promisify(execFile)(
      'mvn',
      [
        ...['--batch-mode', '--quiet', 'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:unpack'],
        `-Dartifact=io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`,
        `-DoutputDirectory=${draft}`,
        `-DmarkersDirectory=${draft}`,
      ],
      { cwd: draft },
    ),
  );
}

/** Starts a real schema registry, which keeps its data in memory. `url` serves Confluent's API. */
export async function startApicurio() {
  const jar = join(await install(), `apicurio-registry-app-${VERSION}-runner.jar`);
  const port = await freePort();
  const quickStart = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-Xmx512m'];
  const address = ['-Dquarkus.http.host=127.0.0.1', `-Dquarkus.http.port=${port}`];
  const child = spawn('java', [...quickStart, ...address, '-jar', jar], { stdio: 'ignore' });
  const exited = once(child, 'exit');
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  async function stop() {
    process.off('exit', kill);
    kill();
    await exited;
  }

  const url = `http://127.0.0.1:${port}/apis/ccompat/v6`;
  const deadlineMs = Date.now() + START_TIMEOUT_MS;
  while (child.exitCode === null && Date.now() < deadlineMs) {
    const answer = await fetch(`${url}/subjects`).catch(() => null);
    if (answer?.ok) return { url, stop };
    await sleep(200);
  }
  await stop();
  throw new Error(`Apicurio did not start. To see why, run: java ${address.join(' ')} -jar ${jar}`);
}
