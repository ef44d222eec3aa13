import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Identity {
  cert: string;
  key: string;
  certFile: string;
  keyFile: string;
  /** The key and then the certificate: a key store for Java's `ssl.keystore.type=PEM`. */
  pemFile: string;
  /** Writes the same as PKCS12, and returns the file's path. */
  pkcs12File(password: string): string;
  /** The key as encrypted PKCS8. */
  encryptedKey(password: string): string;
}

export interface Authority {
  /** The authority's own certificate. */
  ca: string;
  caFile: string;
  directory: string;
  /** The subject is `CN=<name>`. `altNames` is as OpenSSL writes them. With `days: 0` it has expired. */
  issue(name: string, options?: { altNames?: string; days?: number }): Identity;
  /** Signs the request of an earlier `issue` again. Returns the key and a certificate that ends at `untilMs`. */
  reissue(name: string, untilMs: number): string;
  remove(): void;
}

const NEW_KEY = '-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes';

/** A new certificate authority in a temporary directory. Needs the `openssl` program. */
export function createAuthority(authorityName = 'test-ca'): Authority {
  const directory = mkdtempSync(join(tmpdir(), 'millrace-certificates-'));
  const path = (file: string) => join(directory, file);
  const read = (file: string) => readFileSync(path(file), 'utf8');
  const openssl = (words: string, ...more: string[]) =>
    execFileSync('openssl', [...words.split(' '), ...more], {
      cwd: directory,
      encoding: 'utf8',
      stdio: 'pipe',
    });

  openssl(`req -x509 ${NEW_KEY} -days 2 -keyout ca.key -out ca.pem -subj /CN=${authorityName}`);

  function issue(name: string, { altNames = 'DNS:localhost,IP:127.0.0.1', days = 2 } = {}): Identity {
    writeFileSync(path(`${name}.ext`), `subjectAltName=${altNames}\n`);
    openssl(`req ${NEW_KEY} -keyout ${name}.key -out ${name}.csr -subj /CN=${name}`);
    const signedBy = '-CA ca.pem -CAkey ca.key -CAcreateserial';
    openssl(`x509 -req -in ${name}.csr ${signedBy} -days ${days} -extfile ${name}.ext -out ${name}.crt`);
    const [cert, key] = [read(`${name}.crt`), read(`${name}.key`)];
    writeFileSync(path(`${name}.pem`), key + cert);
    return {
      cert,
      key,
      certFile: path(`${name}.crt`),
      keyFile: path(`${name}.key`),
      pemFile: path(`${name}.pem`),
      pkcs12File(password) {
        openssl(
          `pkcs12 -export -in ${name}.crt -inkey ${name}.key -out ${name}.p12 -passout`,
          `pass:${password}`,
        );
        return path(`${name}.p12`);
      },
      encryptedKey: (password) => openssl(`pkcs8 -topk8 -in ${name}.key -passout`, `pass:${password}`),
    };
  }

  /** Only `openssl ca` takes a time of day, and it needs a configuration and a database. */
  function reissue(name: string, untilMs: number): string {
    const settings = 'database=index\nserial=serial\nnew_certs_dir=.\ndefault_md=sha256\npolicy=any';
    writeFileSync(path('ca.cnf'), `[ca]\ndefault_ca=test\n[test]\n${settings}\n[any]\ncommonName=supplied\n`);
    writeFileSync(path('index'), '');
    const end = new Date(untilMs).toISOString().replace(/[-:T]|\.\d+/g, '');
    const signedBy = '-config ca.cnf -cert ca.pem -keyfile ca.key -rand_serial';
    return read(`${name}.key`) + openssl(`ca -batch -notext ${signedBy} -in ${name}.csr -enddate ${end}`);
  }

  const remove = () => rmSync(directory, { recursive: true, force: true });
  return { ca: read('ca.pem'), caFile: path('ca.pem'), directory, issue, reissue, remove };
}
