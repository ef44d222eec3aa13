import senderSource from 'millrace:sender-source';
import { isAbsolute, resolve } from 'node:path';
import { MessageChannel, Worker } from 'node:worker_threads';
import { CREATOR, type SenderData, type SenderMessage } from '@millrace/contract';
import { Arena } from '@millrace/shared-memory';
import { type CheckedOptions, checkProducerOptions } from '../options/producer-options';
import { NoTransaction } from '../send/failures';
import { reasonOf } from '../send/fields';
import { Scope } from '../send/scope';
import { guardExit } from '../thread/exit';
import { ProviderDesk } from '../thread/provider-desk';
import { Session } from '../thread/session';
import { throwLater, warn } from '../thread/warnings';
import type { Producer, ProducerOptions } from '../types';
import { closerOf } from './close';
import { openers } from './handle';
import { openerOf, Reference } from './producer';

/** The sender's garbage is small and short-lived. V8's default would let it hold 48 MiB of it. */
const SENDER_YOUNG_HEAP_MIB = 12;

/** A user's bundler may have dropped this file's own address. */
function ownLocation(): string {
  const location: unknown = import.meta.url;
  const isUsable = typeof location === 'string' && (location.startsWith('file:') || isAbsolute(location));
  return isUsable ? location : resolve(process.argv[1] ?? 'index.js');
}

/** A profile of the process should show the sender too. A flag's value may be the next argument. */
function profilingFlags(): string[] {
  const isValue = (index: number) => /^--cpu-prof-\w+$/.test(process.execArgv[index - 1] ?? '');
  return process.execArgv.filter((flag, index) => flag.startsWith('--cpu-prof') || isValue(index));
}

function startSender(workerData: SenderData): Worker {
  // Preloads are the application's. One that creates a producer would start senders without end.
  const { NODE_OPTIONS: _, ...env } = process.env;
  const sender = new Worker(senderSource, {
    eval: true,
    name: 'millrace sender',
    execArgv: profilingFlags(),
    env,
    workerData,
    transferList: [workerData.port],
    resourceLimits: { maxYoungGenerationSizeMb: SENDER_YOUNG_HEAP_MIB },
  });
  sender.on('error', (error) => warn('SENDER_DIED', `The sender stopped: ${reasonOf(error)}`));
  sender.unref();
  return sender;
}

/** The sender cannot call the user's functions, so it asks the thread that has them. */
function serveSender(
  desk: ProviderDesk | undefined,
  { options }: CheckedOptions,
  message: SenderMessage,
): void {
  if (message.kind === 'askSecret') desk?.ask(message.id, message.isAwaited);
  else if (message.kind === 'log') {
    try {
      options.logger?.(message.entry);
    } catch (thrown) {
      throwLater(thrown);
    }
  }
}

/** Starts the sender, which connects on first use. It ends with the calling thread. */
export function createProducer(options: ProducerOptions): Producer {
  const checked = checkProducerOptions(options);
  const { settings, security } = checked;
  const { partitioner, interceptors, onError, logger } = checked.options;
  const arena = Arena.create(settings.bufferBytes);
  const { port1, port2 } = new MessageChannel();
  const sender = startSender({
    buffer: arena.buffer,
    settings,
    ssl: security.ssl,
    sasl: security.sasl,
    port: port2,
    wantsLog: logger !== undefined,
    resolveFrom: ownLocation(),
  });
  const { provider, sasl } = security;
  const desk =
    provider && sasl && new ProviderDesk(provider, sasl.mechanism, (message) => port1.postMessage(message));
  const session = new Session({
    arena,
    settings,
    senderThreadId: sender.threadId,
    port: port1,
    identity: { slot: CREATOR, writer: CREATOR },
    onCreatorMessage: (message) => serveSender(desk, checked, message),
    desk,
  });
  guardExit(session);
  openers().set(session.senderThreadId, Promise.resolve(openerOf(session)));
  session.endListeners.add(() => openers().delete(session.senderThreadId));
  const transaction = settings.transactionalId === null ? NoTransaction.needed : NoTransaction.begun;
  const scope = new Scope(session, { partitioner, interceptors, onError }, transaction);
  return new Reference(scope, closerOf(session, sender));
}
