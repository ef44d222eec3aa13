import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { peersDirectory } from '../lib/paths';
import { execute } from '../lib/peers';

/** Debian 12's syslog-ng, its Kafka module, and the libraries that rsyslog-kafka does not bring already. */
const PACKAGES = 'syslog-ng-core syslog-ng-mod-rdkafka libivykis0 libjson-c5 libnet1 libpcre3 libwrap0';

/** Debian lets only one of rsyslog and syslog-ng be installed, so this one is unpacked among the peers. */
export function syslogNgCommand(): string[] {
  const folder = join(peersDirectory, 'syslog-ng');
  const program = join(folder, 'usr/sbin/syslog-ng');
  if (!existsSync(program)) {
    mkdirSync(folder, { recursive: true });
    execute('apt-get', ['download', ...PACKAGES.split(' ')], folder);
    for (const name of readdirSync(folder).filter((name) => name.endsWith('.deb')))
      execute('dpkg', ['--extract', name, '.'], folder);
  }
  const own = join(folder, 'usr/lib/syslog-ng');
  const libraries = ['lib', 'usr/lib'].flatMap((parent) =>
    readdirSync(join(folder, parent)).map((name) => join(folder, parent, name)),
  );
  const modules = readdirSync(own).find((name) => /^\d/.test(name)) ?? '';
  return ['env', `LD_LIBRARY_PATH=${libraries.join(':')}`, program, `--module-path=${join(own, modules)}`];
}
