import type { Producer } from 'millrace';
import { Counter, Gauge, type Registry, register } from 'prom-client';
import { definitions, type MetricDefinition, type Sample } from './metrics';

export interface MetricsOptions {
  /** The default is prom-client's global registry. */
  registry?: Registry;
  /** The value of the `producer` label, which tells producers in one registry apart. */
  name?: string;
  /** Adds series for each topic in use. They are off by default, because a program may use thousands. */
  topics?: boolean;
}

type Producers = Map<string, { producer: Pick<Producer, 'stats'>; topics: boolean }>;

/** Keyed by a metric and not by its registry, so that `registry.clear()` forgets the producers too. */
const producersByMetric = new WeakMap<object, Producers>();

/**
 * Publishes the figures of `producer.stats()`, which cover every thread. They are read at each scrape,
 * so sending costs no more. Returns a function that removes them.
 */
export function registerMetrics(producer: Pick<Producer, 'stats'>, options: MetricsOptions = {}): () => void {
  const { registry = register, name = 'default', topics = false } = options;
  const existing = registry.getSingleMetric(definitions[0].name);
  const producers = (existing && producersByMetric.get(existing)) ?? createMetrics(registry);
  if (producers.has(name)) {
    const message = `This registry already has a producer named ${JSON.stringify(name)}. Pass another name.`;
    throw Object.assign(new Error(message), { code: 'INVALID_OPTION' });
  }
  producers.set(name, { producer, topics });
  return () => {
    if (producers.get(name)?.producer === producer) producers.delete(name);
  };
}

function createMetrics(registry: Registry): Producers {
  const producers: Producers = new Map();
  for (const definition of definitions) {
    const { name, help, labelNames = [], aggregator = 'sum' } = definition;
    const Metric = name.endsWith('_total') ? Counter : Gauge;
    const metric: Counter | Gauge = new Metric({
      name,
      help,
      aggregator,
      labelNames: ['producer', ...labelNames],
      registers: [registry],
      collect() {
        // A counter cannot be set, so each scrape counts up from nothing. That also drops stale labels.
        metric.reset();
        for (const [labels, value] of samples(definition, producers)) metric.inc(labels, value);
      },
    });
    producersByMetric.set(metric, producers);
  }
  return producers;
}

function* samples({ read, byTopic }: MetricDefinition, producers: Producers): Iterable<Sample> {
  for (const [name, { producer, topics }] of producers) {
    if (byTopic && !topics) continue;
    const reading = read(producer.stats({ topics: byTopic }));
    if (typeof reading === 'number') yield [{ producer: name }, reading];
    else for (const [labels, value] of reading) yield [{ producer: name, ...labels }, value];
  }
}
