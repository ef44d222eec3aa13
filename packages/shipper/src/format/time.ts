import { LineError } from '../line-error';

const RFC_3339 = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)$/;

/** The milliseconds of a container log's time. Undefined before 1970, which Kafka's timestamps cannot express. */
export function millisecondsOf(time: string): number | undefined {
  const ms = RFC_3339.test(time) ? Date.parse(time) : Number.NaN;
  if (Number.isNaN(ms)) throw new LineError('its time is not of the form 2026-01-31T23:59:59.123456789Z.');
  return ms >= 0 ? ms : undefined;
}
