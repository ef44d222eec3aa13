import { writeSync } from 'node:fs';
import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createProducer, type ProducerOptions } from 'millrace';
import { type DestinationOptions, destination } from './destination';

export interface TransportOptions extends DestinationOptions {
  /** For the transport's own producer. They cross a thread boundary, so they can hold no functions. */
  producer: ProducerOptions;
}

const DEFAULT_CLOSE_MS = 5000;

/** The target of `pino.transport({ target: 'millrace/pino', options })`. Runs on pino's transport thread. */
export function transport(options: TransportOptions): Writable {
  // Pino adds properties of its own to the options, so unknown ones cannot be refused here.
  const { topic, key, whenFull, producer: producerOptions } = options ?? {};
  if (!producerOptions?.brokers) {
    const message = 'The millrace/pino transport needs options: { topic, producer: { brokers } }.';
    throw Object.assign(new TypeError(message), { code: 'INVALID_OPTION' });
  }
  const producer = createProducer(producerOptions);
  const lines = destination(producer, { topic, key, whenFull });
  // A pipeline hands over bytes, which may end in the middle of a character.
  const decoder = new StringDecoder();
  let unfinishedLine = '';

  async function close(): Promise<void> {
    if (unfinishedLine !== '') lines.write(unfinishedLine);
    const timeoutMs = producerOptions.flushOnExitMs ?? DEFAULT_CLOSE_MS;
    const { failed, unknown } = await producer.close({ timeoutMs });
    if (lines.dropped + failed + unknown === 0) return;
    // A thread's process.stderr goes through the main thread, which by now may be exiting.
    writeSync(
      2,
      `millrace/pino: log lines for topic "${topic}" were lost: ` +
        `${lines.dropped} dropped, ${failed} not written, ${unknown} unconfirmed.\n`,
    );
  }

  const stream = new Writable({
    decodeStrings: false,
    write(chunk: string | Buffer, _encoding, done) {
      const pieces = (unfinishedLine + decoder.write(chunk)).split('\n');
      unfinishedLine = pieces.pop() as string;
      for (const piece of pieces) {
        const line = piece.endsWith('\r') ? piece.slice(0, -1) : piece;
        if (line !== '') lines.write(line);
      }
      done();
    },
    destroy(error, done) {
      close().then(() => done(error), done);
    },
  });
  // Pino ends the transport if a flush reports an error, and one failed line must not stop the rest.
  return Object.assign(stream, { flush: (done: () => void) => lines.flush(() => done()) });
}
