// Appends 1,000 records through a spool, and ends in the way that it is told.
import { createProducer } from 'millrace';
import { destination } from 'millrace/pino';
import pino from 'pino';

const [brokers, directory, route, ending] = process.argv.slice(2);
const options = { brokers, spool: { directory }, flushOnExitMs: ending === 'return' ? 30_000 : 200 };
const pinoOptions = { base: null, timestamp: false };

const producer = route === 'transport' ? null : createProducer(options);
const logger =
  route === 'transport'
    ? pino(
        pinoOptions,
        pino.transport({ target: 'millrace/pino', options: { topic: 'logs', producer: options } }),
      )
    : pino(pinoOptions, destination(producer, { topic: 'logs' }));
for (let line = 0; line < 1000; line++) logger.info({ line });

if (ending === 'exit') process.exit(3);
if (ending === 'crash') throw new Error('a deliberate crash');
if (ending === 'kill') {
  // Pino's flush does not keep a transport's process alive.
  setInterval(() => {}, 1000);
  logger.flush(() => process.kill(process.pid, 'SIGKILL'));
}
