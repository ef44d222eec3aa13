// Prints the name in the client certificate that a producer shows to a TLS server.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { createProducer } from 'millrace';

const read = (file) => readFileSync(join(process.argv[2], file));
const ssl = () => ({ ca: read('ca.pem'), cert: read('peer.crt'), key: read('peer.key') });
const server = createServer({ ...ssl(), requestCert: true });
await once(server.listen(0, '127.0.0.1'), 'listening');
const producer = createProducer({ brokers: `127.0.0.1:${server.address().port}`, ssl });
const [socket] = await Promise.race([once(server, 'secureConnection'), producer.connect()]);
console.log(socket.getPeerCertificate().subject.CN);
process.exit();
