import { createRequire } from 'node:module';
import { type MessagePort, workerData } from 'node:worker_threads';
import { createCodecs } from '@millrace/codecs';
import { failure, type SenderData } from '@millrace/contract';
import { createCrc } from './io/crc';
import { startSender } from './io/driver';

const data: SenderData = workerData;
const requireOptional = createRequire(data.resolveFrom);

const sender = startSender(
  data,
  { crc: createCrc(requireOptional), codecs: createCodecs(requireOptional) },
  () => process.exit(),
);

process.on('workerMessage', (port: MessagePort) => sender.admit(port));
process.on('uncaughtException', (error) => {
  sender.die(
    failure(
      'SENDER_DIED',
      `The sender stopped on an internal error, which is a bug in millrace: ${error.stack ?? error}`,
    ),
  );
});
