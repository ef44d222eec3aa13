import type { Compression } from '@millrace/contract';
import type { Deadline, Interceptor, ThreadOptions, TopicOptions } from '../types';
import { aBoolean, aFunction, checkOptions, oneOf, type Rule, rule } from './rules';

/** In the order of Kafka's codec numbers. */
export const CODECS: readonly Compression[] = ['none', 'gzip', 'snappy', 'lz4', 'zstd'];

const partitioner = rule(
  '"murmur2", "crc32" or a function',
  (value) => value === 'murmur2' || value === 'crc32' || typeof value === 'function',
);

function isInterceptor(value: Interceptor | null): boolean {
  const hooks = [value?.onSend, value?.onOutcome].filter((hook) => hook !== undefined);
  return hooks.length > 0 && hooks.every((hook) => typeof hook === 'function');
}

export const THREAD_RULES: Record<keyof ThreadOptions, Rule> = {
  partitioner,
  interceptors: rule(
    'an array of objects, each with an onSend or onOutcome function',
    (value) => Array.isArray(value) && value.every(isInterceptor),
  ),
  onError: aFunction,
};

const TOPIC_RULES = {
  keySerializer: aFunction,
  valueSerializer: aFunction,
  partitioner,
  compression: oneOf(...CODECS),
};

const timeoutMs = rule(
  'a number of milliseconds, 0 or more',
  (value) => typeof value === 'number' && value >= 0,
);
const DEADLINE_RULES = {
  timeoutMs,
  signal: rule('an AbortSignal', (value) => typeof (value as AbortSignal)?.addEventListener === 'function'),
};

export const checkThreadOptions = (options: ThreadOptions = {}): ThreadOptions =>
  checkOptions('attach', options, THREAD_RULES);

export const checkTopicOptions = <V, K>(options: TopicOptions<V, K> = {}): TopicOptions<V, K> =>
  checkOptions('topic', options, TOPIC_RULES);

export const checkDeadline = (options: Deadline = {}): Deadline =>
  checkOptions('this call', options, DEADLINE_RULES);

export const checkBlockingDeadline = (options: { timeoutMs?: number } = {}): { timeoutMs?: number } =>
  checkOptions('a blocking call', options, { timeoutMs });

export const checkStatsOptions = (options: { topics?: boolean } = {}): { topics?: boolean } =>
  checkOptions('stats', options, { topics: aBoolean });
