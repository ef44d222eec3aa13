import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, type MessagePort, postMessageToThread } from 'node:worker_threads';
import { type Failure, type SenderMessage, toError } from '@millrace/contract';
import { Arena, State } from '@millrace/shared-memory';
import { checkThreadOptions } from '../options/thread-options';
import { senderGone, whyStopped } from '../send/failures';
import { guardExit } from '../thread/exit';
import { Session } from '../thread/session';
import type { Producer, ProducerHandle, ThreadOptions } from '../types';
import { type HandleData, type Opener, openers, readHandle } from './handle';
import { openerOf } from './producer';

/** A sender that another worker has just started may not be known to the main thread yet. */
const RETRY_DELAYS_MS = [1, 5, 20, 100, 400];

/** The one use of an API that Node marks as experimental. Its warning would be printed for every thread. */
function sendPort(threadId: number, port: MessagePort): Promise<void> {
  const { emitWarning } = process;
  process.emitWarning = () => {};
  try {
    return postMessageToThread(threadId, port, [port]);
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Null if the sender was not reached. The port keeps the thread alive meanwhile. */
function connectToSender(arena: Arena, { settings, senderThreadId }: HandleData): Promise<Session | null> {
  const { port1: port, port2 } = new MessageChannel();
  return new Promise((resolve, reject) => {
    let isAnswered = false;
    port.once('close', () => resolve(null));
    port.once('message', (message: SenderMessage) => {
      isAnswered = true;
      if (message.kind !== 'welcome') reject(toError((message as { failure: Failure }).failure));
      else resolve(new Session({ arena, settings, senderThreadId, port, identity: message }));
    });
    sendPort(senderThreadId, port2).catch(() => isAnswered || port.close());
  });
}

/** No lock may be taken before the sender has this thread's port: it could not hear of the thread's death. */
async function startSession(data: HandleData): Promise<Opener> {
  const arena = new Arena(data.buffer);
  for (const delayMs of RETRY_DELAYS_MS) {
    if (arena.state !== State.running) break;
    const session = await connectToSender(arena, data);
    if (session) {
      guardExit(session);
      session.endListeners.add(() => openers().delete(data.senderThreadId));
      return openerOf(session);
    }
    await sleep(delayMs);
  }
  throw toError(arena.state === State.running ? senderGone() : whyStopped(arena));
}

/** A new reference to a producer, from any thread of its process. Only a thread's first call waits. */
export async function attach(handle: ProducerHandle, options?: ThreadOptions): Promise<Producer> {
  const data = readHandle(handle);
  const checked = checkThreadOptions(options);
  let opener = openers().get(data.senderThreadId);
  if (!opener) {
    opener = startSession(data);
    openers().set(data.senderThreadId, opener);
    opener.catch(() => openers().delete(data.senderThreadId));
  }
  return (await opener)(data.transaction, checked);
}
