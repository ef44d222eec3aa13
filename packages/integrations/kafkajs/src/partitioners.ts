import { randomInt } from 'node:crypto';
import type { ICustomPartitioner, PartitionMetadata } from './types';

const SEED = 0x9747b28c;
const MIXER = 0x5bd1e995;

/** MurmurHash2. The parameters are the two details in which KafkaJS 1 departs from it. */
function murmur2(multiply: (a: number, b: number) => number, countWords: (words: number) => number) {
  return (key: Uint8Array): number => {
    // Bytes beyond the key's end count as zero.
    const wordAt = (at: number) => key[at] | (key[at + 1] << 8) | (key[at + 2] << 16) | (key[at + 3] << 24);
    let hash = SEED ^ key.length;
    for (let word = 0, words = countWords(key.length / 4); word < words; word++) {
      const mixed = multiply(wordAt(word * 4), MIXER);
      hash = multiply(hash, MIXER) ^ multiply(mixed ^ (mixed >>> 24), MIXER);
    }
    if (key.length % 4 !== 0) hash = multiply(hash ^ wordAt(key.length & ~3), MIXER);
    hash = multiply(hash ^ (hash >>> 13), MIXER);
    return hash ^ (hash >>> 15);
  };
}

const javaHash = murmur2(Math.imul, Math.floor);
/** KafkaJS 1 loses low bits in floating point, and mixes a last partial word twice. Keys' partitions depend on both. */
const legacyHash = murmur2((a, b) => a * b, Math.ceil);

/** Kept for each list, because a topic may have thousands of partitions and the list changes only with the metadata. */
const candidatesByList = new WeakMap<PartitionMetadata[], PartitionMetadata[]>();

/** The partitions that have a leader, or all if none has. */
function candidatesAmong(partitions: PartitionMetadata[]): PartitionMetadata[] {
  let candidates = candidatesByList.get(partitions);
  if (!candidates) {
    const withLeader = partitions.filter(({ leader }) => leader >= 0);
    candidates = withLeader.length > 0 ? withLeader : partitions;
    candidatesByList.set(partitions, candidates);
  }
  return candidates;
}

/** An explicit partition comes first, then the key's hash. Other messages rotate over the partitions that have a leader. */
function partitionerWith(hash: (key: Uint8Array) => number): ICustomPartitioner {
  return () => {
    const turns = new Map<string, number>();
    return ({ topic, partitionMetadata, message: { partition, key } }) => {
      if (partition !== undefined && partition !== null) return partition;
      if (key !== undefined && key !== null) {
        const bytes = key instanceof Uint8Array ? key : Buffer.from(String(key));
        return (hash(bytes) & 0x7fffffff) % partitionMetadata.length;
      }
      const turn = (turns.get(topic) ?? randomInt(2 ** 30)) + 1;
      turns.set(topic, turn);
      const candidates = candidatesAmong(partitionMetadata);
      return candidates[turn % candidates.length].partitionId;
    };
  };
}

const DefaultPartitioner = partitionerWith(javaHash);

export const Partitioners = {
  DefaultPartitioner,
  JavaCompatiblePartitioner: DefaultPartitioner,
  LegacyPartitioner: partitionerWith(legacyHash),
};

export interface ChosenPartitioner {
  choose: ReturnType<ICustomPartitioner>;
  isDefault: boolean;
}

export function choosePartitioner(create: ICustomPartitioner | undefined): ChosenPartitioner {
  const factory = create ?? DefaultPartitioner;
  return { choose: factory(), isDefault: factory === DefaultPartitioner };
}
