import { MessageChannel } from 'node:worker_threads';
import { Arena } from '@millrace/shared-memory';
import { checkProducerOptions } from '../../producer/src/options/producer-options';
import { NoTransaction } from '../../producer/src/send/failures';
import { Scope } from '../../producer/src/send/scope';
import { TopicSender } from '../../producer/src/send/topic-sender';
import { Session } from '../../producer/src/thread/session';
import { dequeOf, keptLocks, locksFor } from './locks';
import type { TestRecord } from './records';
import { Signal, type Task } from './task';

/** Where a writer puts its records. */
export interface Appender {
  /** Returns false if it waited for memory instead. The caller then tries again. */
  append(record: TestRecord): boolean;
  /** Ends a run. */
  finish?(): void;
}

const LOOK_UP_EVERY_MS = 5;
const { settings } = checkProducerOptions({ brokers: 'localhost' });

/** Appends by the producer's own `tryAppend`, under the design's locks. The drainer stands in for the sender. */
export async function createAppender(task: Task): Promise<Appender> {
  const { arenas, design, partitions, signals, thread } = task;
  const { port1: port } = new MessageChannel();
  const arena = new Arena(arenas[(thread - 1) % arenas.length]);
  const identity = { slot: thread, writer: thread };
  const session = new Session({ arena, settings, senderThreadId: 0, port, identity });
  const sender = new TopicSender(new Scope(session, {}, NoTransaction.needed), 'lab', {});
  sender.topic.deques = Int32Array.from({ length: partitions }, (_, partition) => dequeOf(partition));

  const { writer } = session;
  const kept = design.kind === 'held' ? keptLocks(writer.accumulator.locks) : null;
  const replacement = kept ?? (await locksFor(task));
  if (replacement) Object.assign(writer.accumulator.locks, replacement);

  function waitForRoom(): void {
    const seen = writer.messageSignal;
    Atomics.store(signals, Signal.wantsRoom + thread, 1);
    writer.waitForMessage(seen, LOOK_UP_EVERY_MS);
  }

  return {
    append(record) {
      const isIn = sender.tryAppend(record, undefined);
      if (!isIn) waitForRoom();
      kept?.release();
      return isIn;
    },
  };
}
