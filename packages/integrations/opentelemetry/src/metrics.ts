import { type BatchObservableCallback, type MeterProvider, metrics } from '@opentelemetry/api';
import type { Producer } from 'millrace';

export interface MetricsOptions {
  /** The default is the global provider, which must be registered by now. */
  meterProvider?: MeterProvider;
  /** The value of the `millrace.producer` attribute, which tells producers apart. */
  name?: string;
}

const OUTCOMES = ['delivered', 'failed', 'unknown', 'refused'] as const;

/**
 * Publishes what became of every thread's records, from `producer.stats()`. The figures are read at each collection,
 * so sending costs no more. Returns a function that stops that.
 */
export function registerMetrics(producer: Pick<Producer, 'stats'>, options: MetricsOptions = {}): () => void {
  const meter = (options.meterProvider ?? metrics).getMeter('millrace');
  const attributes = { 'millrace.producer': options.name ?? 'default' };
  const outcomes = meter.createObservableCounter('millrace.records', {
    unit: '{message}',
    description:
      'Records by outcome: delivered, failed (not written), unknown (maybe written) or refused (at the call).',
  });
  const pending = meter.createObservableUpDownCounter('millrace.records.pending', {
    unit: '{message}',
    description: 'Records that have no outcome yet.',
  });
  const oldestAge = meter.createObservableGauge('millrace.oldest_record.age', {
    unit: 's',
    description: 'Age of the oldest record that has no outcome yet.',
  });

  const collect: BatchObservableCallback = (result) => {
    const { records, buffer } = producer.stats();
    for (const outcome of OUTCOMES) {
      result.observe(outcomes, records[outcome], { ...attributes, 'millrace.outcome': outcome });
    }
    result.observe(pending, records.pending, attributes);
    result.observe(oldestAge, buffer.oldestRecordAgeMs / 1000, attributes);
  };
  const instruments = [outcomes, pending, oldestAge];
  meter.addBatchObservableCallback(collect, instruments);
  return () => meter.removeBatchObservableCallback(collect, instruments);
}
