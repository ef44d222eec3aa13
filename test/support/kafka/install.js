import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { cached } from '../cached.js';

const run = promisify(execFile);
const sources = fileURLToPath(new URL('java', import.meta.url));
const cache = fileURLToPath(new URL('../../../.cache/kafka', import.meta.url));

export const LATEST_VERSION = '4.4.0';
export const OLDER_VERSION = '3.9.1';

const filesIn = (directory) =>
  readdirSync(directory)
    .sort()
    .map((name) => join(directory, name));

function digest(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(readFileSync(file));
  return hash.digest('hex').slice(0, 12);
}

/** Fetches a release from Maven Central, compiles our helpers against it, and returns the class path. */
export async function installKafka(version = LATEST_VERSION) {
  const pom = join(sources, 'pom.xml');
  const libraries = await cached(join(cache, version, `jars-${digest([pom])}`), (draft) =>
    run('mvn', [
      ...['--batch-mode', '--quiet', '--file', pom],
      'org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies',
      `-Dkafka.version=${version}`,
      `-DoutputDirectory=${draft}`,
      `-DmarkersDirectory=${draft}`,
      '-DincludeScope=runtime',
      '-DexcludeArtifactIds=slf4j-reload4j',
    ]),
  );
  const jars = filesIn(libraries).join(delimiter);
  const java = filesIn(sources).filter((file) => file.endsWith('.java'));
  const classes = await cached(join(cache, version, `classes-${digest(java)}`), (draft) =>
    run('javac', ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-nowarn', '-cp', jars, '-d', draft, ...java]),
  );
  return classes + delimiter + jars;
}
