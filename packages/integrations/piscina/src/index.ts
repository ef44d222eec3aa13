import { workerData } from 'node:worker_threads';
import { attach, type Producer, type ProducerHandle, type ThreadOptions } from 'millrace';
import type { Piscina } from 'piscina';

type PoolOptions = NonNullable<ConstructorParameters<typeof Piscina>[0]>;

const HANDLE_KEY = 'millraceHandle';

/** Adds the producer to a pool's options: `new Piscina(withProducer(producer, { filename }))`. */
export function withProducer(producer: Pick<Producer, 'handle'>, options: PoolOptions = {}): PoolOptions {
  if (!producer?.handle) {
    throw invalidOption('withProducer takes a producer first, and then the options of the pool.');
  }
  const ownData = options.workerData ?? {};
  if (![Object.prototype, null].includes(Object.getPrototypeOf(ownData))) {
    throw invalidOption(
      'withProducer adds a property to workerData, which must therefore be a plain object. ' +
        'Wrap your value: workerData: { value }.',
    );
  }
  return { ...options, workerData: { ...ownData, [HANDLE_KEY]: producer.handle } };
}

/** In a pool's task file: attaches this thread to the producer that was given to `withProducer`. */
export async function poolProducer(options?: ThreadOptions): Promise<Producer> {
  const handle: ProducerHandle | undefined = workerData?.[HANDLE_KEY];
  if (!handle) {
    throw invalidOption(
      'This thread was given no producer. Call poolProducer in the task file of a pool made with ' +
        'new Piscina(withProducer(producer, options)).',
    );
  }
  return attach(handle, options);
}

function invalidOption(message: string): Error {
  return Object.assign(new TypeError(message), { code: 'INVALID_OPTION' });
}
