import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { delimiter, dirname, join } from 'node:path';
import { benchDirectory, peersDirectory } from './paths';

/** franz-go and kafka-clients are pinned in go.mod and pom.xml. */
export const pinned = {
  nodejs: '24.16.0',
  openjdk: '25.0.2',
  librdkafka: '2.14.1',
  '@confluentinc/kafka-javascript': '1.11.1',
  '@platformatic/kafka': '2.15.0',
  kafkajs: '2.2.4',
};

const source = (path: string): string => readFileSync(join(benchDirectory, path), 'utf8');

/** Runs a tool to its end, and shows its output only if it fails. */
export function execute(tool: string, args: string[], cwd = benchDirectory, env = {}): string {
  const PATH = dirname(process.execPath) + delimiter + process.env.PATH;
  const result = spawnSync(tool, args, {
    cwd,
    env: { ...process.env, PATH, ...env },
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  });
  if (result.error) throw new Error(`Cannot run ${tool} (${result.error.message}). Put it on PATH.`);
  if (result.status !== 0) throw new Error(`${tool} ${args[0]} failed:\n${result.stdout}${result.stderr}`);
  return result.stdout;
}

/** Returns a folder that `make` has filled. Other `inputs` get another folder. */
function cached(name: string, inputs: unknown, make: (folder: string) => void): string {
  const digest = createHash('sha256').update(JSON.stringify(inputs)).digest('hex').slice(0, 8);
  const folder = join(peersDirectory, `${name.replaceAll('/', '-')}-${digest}`);
  const stamp = join(folder, '.complete');
  if (existsSync(stamp)) return folder;
  console.error(`Setting up ${name}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  make(folder);
  writeFileSync(stamp, '');
  return folder;
}

/** Returns the prefix under which a conda-forge package is installed. */
export function condaPackage(name: string, version: string): string {
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const folder = cached(name, version, (cwd) =>
    execute('micromamba', [
      'create',
      '--yes',
      '--prefix',
      join(cwd, 'env'),
      ...channel,
      `${name}=${version}`,
    ]),
  );
  return join(folder, 'env');
}

export function node24(): string {
  if (process.versions.node.startsWith('24.')) return process.execPath;
  return join(condaPackage('nodejs', pinned.nodejs), 'bin/node');
}

/** Installs exact versions outside the product's manifest, and returns a `require` that finds them. */
export function npmPackages(name: string, dependencies: Record<string, string>): NodeJS.Require {
  return installNpm(name, dependencies, () => {});
}

function installNpm(name: string, dependencies: object, finish: (folder: string) => void): NodeJS.Require {
  const folder = cached(name, dependencies, (cwd) => {
    writeFileSync(join(cwd, 'package.json'), JSON.stringify({ private: true, dependencies }));
    execute('npm', ['install', '--prefix', cwd, '--ignore-scripts', '--no-audit', '--no-fund'], cwd);
    finish(cwd);
  });
  return createRequire(join(folder, 'package.json'));
}

const versionsOf = (...names: (keyof typeof pinned)[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, pinned[name]]));

/** A `require` for KafkaJS and @platformatic/kafka. */
export function npmPeers(): NodeJS.Require {
  return npmPackages('npm-peers', versionsOf('@platformatic/kafka', 'kafkajs'));
}

/** A `require` for Confluent's client, whose addon is compiled against conda-forge's librdkafka. */
export function confluentAddon(): NodeJS.Require {
  const name = '@confluentinc/kafka-javascript';
  return installNpm(`confluent-on-${pinned.librdkafka}`, versionsOf(name), (cwd) => {
    const prefix = condaPackage('librdkafka', pinned.librdkafka);
    const nodePrefix = dirname(dirname(process.execPath));
    execute('npm', ['exec', '--call', 'node-gyp rebuild --jobs max'], join(cwd, 'node_modules', name), {
      BUILD_LIBRDKAFKA: '0',
      CKJS_LINKING: 'dynamic',
      // `-iquote` comes before the headers of any librdkafka that the system has.
      CXXFLAGS: `-iquote ${prefix}/include/librdkafka -I${prefix}/include/librdkafka -idirafter ${prefix}/include -idirafter ${nodePrefix}/include`,
      LDFLAGS: `-L${prefix}/lib -Wl,-rpath,${prefix}/lib`,
      npm_config_nodedir: nodePrefix,
    });
  });
}

/** Builds the Go package in a folder of bench/, and returns the executable. */
export function goProgram(path: string): string {
  const files = readdirSync(join(benchDirectory, path)).map((file) => join(path, file));
  const folder = cached(path, ['go.mod', ...files].map(source), (cwd) =>
    execute('go', ['build', '-o', join(cwd, 'program')], join(benchDirectory, path)),
  );
  return join(folder, 'program');
}

/** Compiles one C file of bench/ against librdkafka, and returns the executable. */
export function librdkafkaProgram(path: string): string {
  const prefix = condaPackage('librdkafka', pinned.librdkafka);
  const link = [`-L${prefix}/lib`, `-Wl,-rpath,${prefix}/lib`, '-Wl,--allow-shlib-undefined', '-lrdkafka'];
  const folder = cached(dirname(path), [prefix, source(path)], (cwd) =>
    execute('cc', ['-O2', '-Wall', `-I${prefix}/include`, path, '-o', join(cwd, 'program'), ...link]),
  );
  return join(folder, 'program');
}

/** Compiles the Client.java and pom.xml in a folder of bench/. */
export function javaProgram(path: string): { java: string; classPath: string } {
  const tools = join(condaPackage('openjdk', pinned.openjdk), 'bin');
  const [pom, client] = ['pom.xml', 'Client.java'].map((file) => join(path, file));
  const jars = cached('java-jars', source(pom), (cwd) =>
    execute('mvn', ['-B', '-q', '-f', pom, 'dependency:copy-dependencies', `-DoutputDirectory=${cwd}`]),
  );
  const classes = cached(path, [tools, jars, source(client)], (cwd) =>
    execute(join(tools, 'javac'), ['-cp', join(jars, '*'), '-d', cwd, client]),
  );
  return { java: join(tools, 'java'), classPath: [classes, join(jars, '*')].join(delimiter) };
}
