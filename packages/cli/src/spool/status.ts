import { crc32cOfParts } from '@millrace/protocol';
import {
  countRefused,
  inspect,
  NewerFormatError,
  NodeDisk,
  REFUSED_FILE,
  type SpoolContents,
  toPromise,
} from '@millrace/spool';
import { EXIT_FAILED, EXIT_OK } from '../command';
import { printable } from '../terminal';

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en-US')} ${noun}${count === 1 ? '' : 's'}`;

const isIntact = ({ damage, recordsMissing }: SpoolContents): boolean => damage.length + recordsMissing === 0;

function linesOf(contents: SpoolContents & { refusedRecords: number }): string[] {
  const { records, recordsInDoubt, bytes, segments, clusterId, oldestAtMs, tornTailBytes } = contents;
  const keptElsewhere = contents.damageFiles.filter(
    (name) => !contents.damage.some(({ keptIn }) => keptIn === name),
  );
  return [
    `${counted(records, 'record')} to deliver, in ${counted(segments, 'segment')} of ${counted(bytes, 'byte')} in all.`,
    ...contents.topics.map(({ name, records: own }) => `  ${name}: ${counted(own, 'record')}`),
    oldestAtMs !== null && `The oldest was accepted at ${new Date(oldestAtMs).toISOString()}.`,
    records > 0 && clusterId !== null && `They are for cluster ${clusterId}.`,
    recordsInDoubt > 0 &&
      `Kafka may have ${counted(recordsInDoubt, 'record')} already. They go again under the same numbers.`,
    contents.refusedRecords > 0 &&
      `${REFUSED_FILE} has ${counted(contents.refusedRecords, 'record')}. "spool drain --refused" sends them again.`,
    tornTailBytes > 0 &&
      `The last write, of ${counted(tornTailBytes, 'byte')}, is unfinished. That is normal after a kill.`,
    ...contents.damage.map(
      ({ segment, start, bytes: length, keptIn }) =>
        `Damage: ${counted(length, 'byte')} at byte ${start} of ${segment}.${keptIn ? ` A copy is in ${keptIn}.` : ''}`,
    ),
    ...keptElsewhere.map((name) => `Earlier damage is kept in ${name}.`),
    contents.recordsMissing > 0 &&
      `Missing: at least ${counted(contents.recordsMissing, 'record')}. If a segment was moved away, put it back before the next start.`,
    isIntact(contents) && 'Every frame is intact.',
  ].filter((line) => line !== false);
}

export async function contentsOf(directory: string): Promise<SpoolContents> {
  const disk = new NodeDisk(directory, false);
  try {
    return await toPromise(inspect(disk, crc32cOfParts));
  } catch (error) {
    if (!(error instanceof NewerFormatError)) throw error;
    throw new Error(`The spool in "${directory}" cannot be read. ${error.message} Upgrade millrace.`);
  } finally {
    await toPromise(disk.close());
  }
}

export async function printStatus(directory: string, asJson: boolean): Promise<number> {
  const contents = { ...(await contentsOf(directory)), refusedRecords: await countRefused(directory) };
  console.log(asJson ? JSON.stringify(contents) : linesOf(contents).map(printable).join('\n'));
  return isIntact(contents) ? EXIT_OK : EXIT_FAILED;
}
