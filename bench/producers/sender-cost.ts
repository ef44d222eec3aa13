import { figure, table } from '../lib/format';
import { summarize } from '../lib/statistics';
import type { Sample } from './contestant';
import type { Result } from './measure';

/** What one run's sender spent on a batch, and how many bytes of keys and values that batch had. */
function perBatch(sample: Sample, recordBytes: number): { ns: number; bytes: number } {
  const { senderCpuPercent = 0, recordsPerSecond = 0, batchKilobytes = 0, bytesPerRecord = 0 } = sample;
  const records = (1e3 * batchKilobytes) / bytesPerRecord;
  return { ns: ((1e7 * senderCpuPercent) / recordsPerSecond) * records, bytes: records * recordBytes };
}

/** Two sizes of batch give two equations for the cost of a byte and of a batch. */
export function senderCost(large: Sample, small: Sample, recordBytes: number): number[] {
  const [big, little] = [perBatch(large, recordBytes), perBatch(small, recordBytes)];
  const nsPerByte = (big.ns - little.ns) / (big.bytes - little.bytes);
  const batchMicroseconds = (little.ns - nsPerByte * little.bytes) / 1e3;
  return [nsPerByte, batchMicroseconds, (1e3 * big.bytes) / big.ns];
}

/** The results come in pairs: default batches, and then small ones. */
export function senderTable(results: Result[]): string {
  const lines: string[][] = [];
  for (let index = 0; index < results.length; index += 2) {
    const [large, small] = results.slice(index);
    const rounds = large.samples.map((sample, round) =>
      senderCost(sample, small.samples[round], large.recordBytes),
    );
    const medians = rounds[0].map((_, column) => summarize(rounds.map((costs) => costs[column])).median);
    lines.push([large.entrant.title, ...medians.map(figure)]);
  }
  return table(['Sender', 'ns per byte', 'µs per batch', 'Full at, MB/s'], lines);
}
