import { EventEmitter } from 'node:events';
import { KafkaJSNonRetriableError, KafkaJSNumberOfRetriesExceeded } from './errors';
import type { Logger } from './logger';
import type { Producer, ProducerEventMap, ProducerEvents } from './types';

export const events: ProducerEvents = {
  CONNECT: 'producer.connect',
  DISCONNECT: 'producer.disconnect',
  REQUEST: 'producer.network.request',
  REQUEST_TIMEOUT: 'producer.network.request_timeout',
  REQUEST_QUEUE_SIZE: 'producer.network.request_queue_size',
};

export class Instrumentation {
  readonly #emitter = new EventEmitter();
  readonly #logger: Logger;
  #eventCount = 0;
  #callCount = 0;
  #unsettledCalls = 0;

  constructor(logger: Logger) {
    this.#logger = logger;
  }

  readonly on: Producer['on'] = (name, listener) => {
    if (!Object.values(events).includes(name)) {
      const choices = Object.keys(events).map((key) => `producer.events.${key}`);
      throw new KafkaJSNonRetriableError(`Unknown event ${JSON.stringify(name)}. Use ${choices.join(', ')}.`);
    }
    const guarded = async (event: ProducerEventMap[typeof name]) => {
      try {
        await listener(event);
      } catch (error) {
        const { message, stack } = (error ?? {}) as Error;
        this.#logger.error(`A listener failed: ${message}`, { eventName: name, stack });
      }
    };
    this.#emitter.on(name, guarded);
    return () => void this.#emitter.off(name, guarded);
  };

  emit<Name extends keyof ProducerEventMap>(type: Name, payload: ProducerEventMap[Name]['payload']): void {
    if (this.#emitter.listenerCount(type) === 0) return;
    this.#emitter.emit(type, { id: this.#eventCount++, type, timestamp: Date.now(), payload });
  }

  /** Reports one call as a request. KafkaJS sends a request for each call, but millrace merges calls. */
  async observe<T>(origin: { broker: string; clientId: string }, call: () => Promise<T>): Promise<T> {
    const createdAt = Date.now();
    const correlationId = this.#callCount++;
    const request = () => ({
      ...origin,
      apiKey: 0,
      apiName: 'Produce',
      apiVersion: -1,
      correlationId,
      createdAt,
      sentAt: createdAt,
      pendingDuration: 0,
    });
    const countUnsettled = (change: number) => {
      this.#unsettledCalls += change;
      this.emit(events.REQUEST_QUEUE_SIZE, { ...origin, queueSize: this.#unsettledCalls });
    };

    countUnsettled(1);
    try {
      const result = await call();
      if (this.#emitter.listenerCount(events.REQUEST) > 0) {
        this.emit(events.REQUEST, { ...request(), duration: Date.now() - createdAt, size: 0 });
      }
      return result;
    } catch (error) {
      if (error instanceof KafkaJSNumberOfRetriesExceeded) this.emit(events.REQUEST_TIMEOUT, request());
      throw error;
    } finally {
      countUnsettled(-1);
    }
  }
}
