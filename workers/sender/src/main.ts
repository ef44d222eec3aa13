import { createRequire } from 'node:module';
import { type MessagePort, workerData } from 'node:worker_threads';
import { createCodecs } from '@millrace/codecs';
import { failure, type SenderData } from '@millrace/contract';
import { type Crc32c, crc32c } from '@millrace/protocol';
import { startSender } from './io/driver';

/** Below this, calling the addon costs more than it saves. */
const NATIVE_CRC_FROM_BYTES = 256;

const data: SenderData = workerData;
const requireOptional = createRequire(data.resolveFrom);

function fastestCrc(): Crc32c {
  try {
    const native: Crc32c = requireOptional('@node-rs/crc32').crc32c;
    return (bytes, previous) =>
      bytes.length < NATIVE_CRC_FROM_BYTES ? crc32c(bytes, previous) : native(bytes, previous);
  } catch {
    return crc32c;
  }
}

const sender = startSender(data, { crc: fastestCrc(), codecs: createCodecs(requireOptional) }, () =>
  process.exit(),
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
