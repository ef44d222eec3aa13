import { BufferPool, type Codecs } from '@millrace/codecs';
import type { SenderData, SenderMessage } from '@millrace/contract';
import type { Crc32c } from '@millrace/protocol';
import { SenderArena } from '@millrace/shared-memory';
import { NodeDisk } from '@millrace/spool';
import { Sender } from '../batches/sender';
import { CodecPool } from './compressor';
import { createNetwork } from './network';
import { Scheduler } from './scheduler';
import { Status } from './status';

/** Gives a sender its real sockets, timers, clocks and codecs, and runs its step whenever one is due. */
export function startSender(
  data: SenderData,
  libraries: { crc: Crc32c; codecs: Codecs },
  exit: () => void,
): Sender {
  const { spool } = data.settings;
  const arena = new SenderArena(data.buffer);
  const scheduler = new Scheduler(() => {
    const nextMs = sender.step();
    wakeUps.listen(sender.isStepDueSoon);
    return nextMs;
  });
  const wakeUps = arena.createWakeUpListener(scheduler.now);
  const postToCreator = (message: SenderMessage): void => sender.parts.threads.creator.post(message);
  const status = new Status(
    (current) => arena.topics.publishStatus(current),
    data.wantsLog ? (entry) => postToCreator({ kind: 'log', entry }) : null,
  );
  const sender: Sender = new Sender(arena, data.settings, data.port, {
    crc: libraries.crc,
    compressor: new CodecPool(libraries.codecs, scheduler.soon),
    status,
    disk: spool && new NodeDisk(spool.directory, spool.sync),
    buffers: new BufferPool(spool?.memoryBytes ?? 0),
    connect: (address, events) => network.connect(address, events),
    nowMs: () => performance.now(),
    dateMs: Date.now,
    random: Math.random,
    wake: scheduler.soon,
    wakeNow: scheduler.now,
    afterPendingEvents: (action) => void setImmediate(action),
    onSecret: (message) => network.onSecret(message),
    exit,
  });
  // The network comes last, because it may ask the creating thread for a secret at once.
  const network = createNetwork(data, postToCreator);
  return sender;
}
