import { MessageChannel } from 'node:worker_threads';
import { CREATOR, readNetworkDefaults, type SenderMessage } from '@millrace/contract';
import { Arena, Gauge } from '@millrace/shared-memory';
import { type CheckedOptions, checkProducerOptions } from '../options/producer-options';
import { NoTransaction } from '../send/failures';
import { Scope } from '../send/scope';
import { Providers } from '../sender/providers';
import { startSender } from '../sender/start-sender';
import { guardExit } from '../thread/exit';
import { Session } from '../thread/session';
import { throwLater, warn } from '../thread/warnings';
import type { Producer, ProducerOptions } from '../types';
import { closerOf } from './close';
import { openers } from './handle';
import { openerOf, Reference } from './producer';

/** The sender cannot call the user's functions, so it asks the thread that has them. */
function serveSender(providers: Providers, { options }: CheckedOptions, message: SenderMessage): void {
  if (message.kind === 'askSecret') providers.ask(message.option, message.id, message.isAwaited);
  else if (message.kind === 'warning') warn(message.code, message.message);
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
  const { settings, security, addresses } = checked;
  const ssl = security.sslProvider ? 'provided' : security.ssl;
  const { partitioner, interceptors, onError, logger, compressionLevel } = checked.options;
  const arena = Arena.create(settings.bufferBytes);
  arena.setGauge(Gauge.spoolMaxBytes, settings.spool?.maxBytes ?? 0);
  const { port1, port2 } = new MessageChannel();
  const sender = startSender({
    buffer: arena.buffer,
    settings,
    ssl,
    sasl: security.sasl,
    port: port2,
    wantsLog: logger !== undefined,
    addresses,
    compressionLevel,
    networkDefaults: readNetworkDefaults(ssl !== undefined),
  });
  const providers = new Providers(security, (message) => port1.postMessage(message));
  const session = new Session({
    arena,
    settings,
    senderThreadId: sender.threadId,
    port: port1,
    identity: { slot: CREATOR, writer: CREATOR },
    onCreatorMessage: (message) => serveSender(providers, checked, message),
    providers,
  });
  guardExit(session);
  openers().set(session.senderThreadId, Promise.resolve(openerOf(session)));
  session.endListeners.add(() => openers().delete(session.senderThreadId));
  const transaction = settings.transactionalId === null ? NoTransaction.needed : NoTransaction.begun;
  const scope = new Scope(session, { partitioner, interceptors, onError }, transaction);
  return new Reference(scope, closerOf(session, sender));
}
