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

  decompress(_codec, bytes, then) {
    const plain = this.plainOf(bytes);
    this.#later(() => then(plain));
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
