import senderSource from 'millrace:sender-source';
import { Worker } from 'node:worker_threads';
import type { SenderData } from '@millrace/contract';
import { reasonOf } from '../send/fields';
import { warn } from '../thread/warnings';
import { senderFlags } from './flags';
import { packagePlaces } from './package-places';

/** The sender's garbage is small and short-lived. V8's default would let it hold 48 MiB of it. */
const SENDER_YOUNG_HEAP_MIB = 12;

/** Node parses a worker's script twice, to learn its module type, so the script is only this loader. */
const LOADER = `require('node:vm').compileFunction(
  require('node:worker_threads').workerData.source, ['require', 'module', 'exports'], { filename: 'millrace-sender.js' }
)(require, {}, {})`;

export function startSender(data: Omit<SenderData, 'resolveFrom'>): Worker {
  // Preloads are the application's. One that creates a producer would start senders without end.
  const { NODE_OPTIONS = '', ...env } = process.env;
  const sender = new Worker(LOADER, {
    eval: true,
    name: 'millrace sender',
    execArgv: senderFlags(NODE_OPTIONS),
    env,
    workerData: { ...data, resolveFrom: packagePlaces(), source: senderSource },
    transferList: [data.port],
    resourceLimits: { maxYoungGenerationSizeMb: SENDER_YOUNG_HEAP_MIB },
  });
  sender.on('error', (error) => warn('SENDER_DIED', `The sender stopped: ${reasonOf(error)}`));
  sender.unref();
  return sender;
}
