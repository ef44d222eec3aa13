import type { RetryOptions } from './types';

/** KafkaJS counts retries where millrace has a deadline. This converts the one into the other. */
export interface RetrySchedule {
  readonly retries: number;
  /** The pause after a failed attempt. The first attempt is number 0. */
  delayMs(attempt: number): number;
  /** The sum of all pauses. */
  readonly totalMs: number;
}

/** A program that asks for more retries than this means "for ever". */
const ENDLESS_RETRIES = 10_000;

export function retrySchedule(options: RetryOptions): RetrySchedule {
  const { retries = 5, initialRetryTime = 300, multiplier = 2, maxRetryTime = 30_000 } = options;
  const delayMs = (attempt: number) =>
    Math.min(initialRetryTime * multiplier ** attempt || 0, maxRetryTime) || 0;
  if (retries > ENDLESS_RETRIES) return { retries, delayMs, totalMs: Infinity };
  let totalMs = 0;
  for (let attempt = 0; attempt < retries; attempt++) totalMs += delayMs(attempt);
  return { retries, delayMs, totalMs: Math.ceil(totalMs) };
}
