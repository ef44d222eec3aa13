import { MessageChannel, type MessagePort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { createCodecs } from '@millrace/codecs';
import { failure, type SenderData } from '@millrace/contract';
import { createCrc } from './io/crc';
import { startSender } from './io/driver';
import { requireFrom } from './io/optional-packages';

const data: SenderData = workerData;
const requireOptional = requireFrom(data.resolveFrom);
const codecs = createCodecs(requireOptional, { [data.settings.compression]: data.compressionLevel });

const sender = startSender(data, { crc: createCrc(requireOptional), codecs }, () => process.exit());

/** Deno delivers a `workerMessage`'s port without `on` and `once`, and adds them when it receives one any other way. */
function withNodeMethods(port: MessagePort): MessagePort {
  if (typeof port.on === 'function') return port;
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(port, [port]);
  return receiveMessageOnPort(port2)?.message;
}

process.on('workerMessage', (port: MessagePort) => sender.parts.threads.admit(withNodeMethods(port)));
for (const event of ['uncaughtException', 'unhandledRejection']) {
  process.on(event, (error: Error) => {
    const message = `The sender stopped on an internal error, which is a bug in millrace: ${error?.stack ?? error}`;
    sender.die(failure('SENDER_DIED', message));
  });
}
