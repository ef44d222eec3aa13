import { checkTopicName } from '@millrace/contract';
import { hostName, type InputPlan, type Plan } from '@millrace/shipper';
import { UsageError } from '../command';
import type { CommandOptions } from '../properties';
import type { Given } from './flags';

const MAX_ID_BYTES = 255;

/** One file can serve many hosts, as in a DaemonSet, and each needs its own id. */
export function exactlyOnceId(given: string): string {
  const id = given.replaceAll('{host}', hostName());
  if (id.trim() === '') throw new UsageError('--exactly-once cannot be empty.');
  if (Buffer.byteLength(id) > MAX_ID_BYTES)
    throw new UsageError(`--exactly-once takes an id of at most ${MAX_ID_BYTES} bytes.`);
  return id;
}

export function exactlyOncePlan(
  given: Given,
  options: CommandOptions,
  inputs: InputPlan[],
): Plan['exactlyOnce'] {
  if (given['exactly-once'] === undefined) {
    const stray = (['marker-topic', 'on-doubt'] as const).find((flag) => given[flag] !== undefined);
    if (stray) throw new UsageError(`--${stray} needs --exactly-once as well.`);
    return undefined;
  }
  const id = exactlyOnceId(given['exactly-once']);
  if (!given.checkpoint)
    throw new UsageError('--exactly-once needs --checkpoint too, to record what was committed.');
  if (options.acks === 0 || options.acks === 1 || options.idempotent === false) {
    throw new UsageError(
      '--exactly-once needs acks=all and enable.idempotence=true. Leave both at their defaults.',
    );
  }
  const fixedTopics = inputs.map(({ topic, recipe }) => (recipe.routes ? recipe.fallbackTopic : topic));
  const markerTopic = given['marker-topic'] ?? fixedTopics.find((topic) => topic !== undefined);
  if (markerTopic === undefined) {
    if (given['dry-run']) return undefined;
    throw new UsageError('--exactly-once needs --marker-topic too, because every topic is a template.');
  }
  try {
    checkTopicName(markerTopic);
  } catch (error) {
    throw new UsageError(`--marker-topic is wrong. ${(error as Error).message}`);
  }
  return given['dry-run'] ? undefined : { id, markerTopic, onDoubt: given['on-doubt'] ?? 'stop' };
}
