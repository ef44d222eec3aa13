import { failure } from '@millrace/contract';

const MAX_JOB_MS = 8;

/** Takes some time over each job. Its compressed form is the number under which it remembers the plain one. */
export class SimulatedCodec {
  #plains = [];

  constructor(world) {
    this.world = world;
  }

  compress({ input, onDone, onError }) {
    this.#later(() => {
      const chunks = input();
      if (!chunks) return;
      if (this.world.weather.strikes('compression fails')) {
        onError(failure('COMPRESSION_FAILED', 'It failed.'));
        return;
      }
      const plain = Buffer.concat(chunks);
      const compressed = Buffer.alloc(Math.max(4, plain.length - 4));
      compressed.writeUInt32LE(this.#plains.push(plain) - 1);
      onDone([compressed]);
    });
  }

  /** Only a spool can hold batches that another process has compressed. */
  decompress(_codec, bytes, onDone, onError) {
    const plain = this.plainOf(bytes);
    const isMissing = onError.name !== 'endSender' && this.world.weather.strikes('codec missing');
    this.#later(() =>
      isMissing ? onError(failure('COMPRESSION_FAILED', 'It is not installed.')) : onDone(plain),
    );
  }

  plainOf(compressed) {
    return this.#plains[compressed.readUInt32LE(0)];
  }

  #later(job) {
    const { clock, dice } = this.world;
    clock.after(dice.spread(MAX_JOB_MS), () => {
      job();
      this.world.wake();
    });
  }
}
