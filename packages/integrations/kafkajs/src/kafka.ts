import { KafkaJSNotImplemented } from './errors';
import { createLogger, type Logger } from './logger';
import { createKafkaJSProducer } from './producer';
import type { KafkaConfig, Producer, ProducerConfig } from './types';

export class Kafka {
  readonly #config: KafkaConfig;
  readonly #logger: Logger;

  constructor(config: KafkaConfig) {
    this.#config = { ...config };
    this.#logger = createLogger(config.logLevel, config.logCreator);
  }

  producer(config: ProducerConfig = {}): Producer {
    return createKafkaJSProducer(this.#config, config, this.#logger.namespace('Producer'));
  }

  logger(): Logger {
    return this.#logger;
  }

  /** @deprecated Always throws: millrace only produces. */
  consumer(_config?: unknown): never {
    throw producerOnly('consumer');
  }

  /** @deprecated Always throws: millrace only produces. */
  admin(_config?: unknown): never {
    throw producerOnly('admin');
  }
}

function producerOnly(method: string): Error {
  return new KafkaJSNotImplemented(
    `millrace only produces, so it has no ${method}(). Keep "kafkajs" for that, with the same ` +
      `configuration: new (require('kafkajs').Kafka)(config).${method}(...). Both can run in one process.`,
  );
}
