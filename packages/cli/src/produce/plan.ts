import { availableParallelism } from 'node:os';
import { resolve } from 'node:path';
import {
  checkpointFiles,
  type InputPlan,
  isPlain,
  type Plan,
  type Recipe,
  shippingFiles,
} from '@millrace/shipper';
import { UsageError } from '../command';
import { type CommandOptions, connectionOptionsFrom } from '../properties';
import { exactlyOncePlan } from './exactly-once';
import type { Given } from './flags';
import { makeInputPlan, type Surroundings } from './input-plan';

/** Nobody waits for one line of a file that is already written, and fuller batches cost less. */
const BACKFILL_LINGER_MS = 50;

/** Plain lines fill the checkpoint's window in a few milliseconds, and the reader would then wait for the linger. */
const CHECKPOINTED_LINGER_MS = 1;

/** The plan of `millrace produce`, which has one input. */
export async function makePlan(
  given: Given,
  paths: string[],
  warn: (message: string) => void,
): Promise<Plan> {
  const surroundings = await surroundingsOf(given, [given], warn);
  const input = await makeInputPlan(given, paths, surroundings);
  const { options } = surroundings;
  const mayLinger = (options.deliveryTimeoutMs ?? Infinity) > 10 * BACKFILL_LINGER_MS;
  const fillsWindow = given.checkpoint && !given['exactly-once'] && isPlain(input.recipe);
  if (!given.follow && input.operands.streams.length === 0 && mayLinger)
    options.lingerMs ??= fillsWindow ? CHECKPOINTED_LINGER_MS : BACKFILL_LINGER_MS;
  return wholePlan(
    { ...given, threads: given.threads ?? defaultThreads(input.recipe, given.follow) },
    options,
    [input],
  );
}

/** Checks the flags that hold for the whole run. */
export async function surroundingsOf(
  given: Given,
  inputs: Given[],
  warn: (message: string) => void,
): Promise<Surroundings> {
  const { checkpoint } = given;
  if (checkpoint === '') throw new UsageError('--checkpoint cannot be empty.');
  const rejects = inputs.flatMap((input) => input.rejects || []);
  const files = checkpoint ? checkpointFiles(checkpoint) : undefined;
  const taken =
    files &&
    rejects.find((path) =>
      [checkpoint as string, ...Object.values(files)].some((own) => resolve(own) === resolve(path)),
    );
  if (taken)
    throw new UsageError(`--rejects cannot be ${taken}, which belongs to the checkpoint. Name another file.`);
  if (files) rejects.push(files.rejects);
  const ownFiles = rejects.flatMap((path) => [path, ...Object.values(shippingFiles(path))]);
  if (files) ownFiles.push(...Object.values(files));
  return { options: await producerOptions(given, warn), ownFiles, warn };
}

export function wholePlan(given: Given, options: CommandOptions, inputs: InputPlan[]): Plan {
  const { follow, checkpoint, threads = 1 } = given;
  const { keylessHash: _, ...kafka } = options;
  return {
    ...{ inputs, follow, checkpoint, threads },
    exactlyOnce: exactlyOncePlan(given, options, inputs),
    metrics: metricsAddress(given.metrics),
    maxOpenFiles: given['max-open-files'],
    stopTimeoutMs: given['stop-timeout-ms'],
    kafka: given['dry-run'] ? undefined : kafka,
    keepsPositions: follow || checkpoint !== undefined,
  };
}

function metricsAddress(text: string | undefined): Plan['metrics'] {
  if (text === undefined) return undefined;
  const [, ipv6, host, port] = /^(?:\[(.+)\]:|([^:\s/]*):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new UsageError(`--metrics takes a port or HOST:PORT, such as 9464 or 0.0.0.0:9464, not "${text}".`);
  }
  if (host === '')
    throw new UsageError(`--metrics needs a host before the colon: 0.0.0.0${text} serves every network.`);
  return { host: ipv6 ?? host ?? '127.0.0.1', port: Number(port) };
}

async function producerOptions(given: Given, warn: (message: string) => void): Promise<CommandOptions> {
  // A dry run connects to nothing, but the properties set its limit on a line.
  const brokers = given.brokers ?? (given['dry-run'] ? 'unused' : undefined);
  const options = await connectionOptionsFrom({ ...given, brokers }, warn);
  if (options.transactionalId !== undefined) {
    throw new UsageError(
      'Remove transactional.id. To ship in transactions, name the id with --exactly-once instead.',
    );
  }
  if (given.checkpoint && options.acks === 0) {
    throw new UsageError(
      '--checkpoint records what the brokers acknowledged, so it cannot be used with acks=0.',
    );
  }
  const patience = { maxBlockMs: Number.POSITIVE_INFINITY, deliveryTimeoutMs: Number.POSITIVE_INFINITY };
  if (given.follow && (options.maxBlockMs ?? options.deliveryTimeoutMs) !== undefined) {
    warn('--follow waits for the brokers for as long as it takes, so the given timeouts are ignored.');
  }
  return {
    ...options,
    ...(given.follow && patience),
  };
}

/** Appending in order is one thread's work at a time, so more threads help only with parsing. */
function defaultThreads(recipe: Recipe, follow: boolean): number {
  const cores = availableParallelism();
  // One thread keeps up with a node's containers, and each further one costs memory for as long as the run lasts.
  if (follow && (recipe.container || recipe.source || recipe.rules) && !recipe.transform) return 1;
  if (!isPlain(recipe)) return Math.min(cores, 4);
  // A second thread splits while the first appends, but the reader and the sender need a core first.
  return cores > 2 ? 2 : 1;
}
