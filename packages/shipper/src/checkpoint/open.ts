import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { UsageError } from '@millrace/contract';
import type { Plan } from '../plan';
import { claimJournalPositions } from './journal-positions';
import { Positions } from './positions';
import { checkpointFiles, type Loaded, readCheckpoint } from './read';
import { isInDoubt, isJournal } from './saved';
import { CheckpointStore, lockCheckpoint } from './store';

export interface Checkpoint {
  positions: Positions;
  /** Absent without `--checkpoint`, and in a dry run. */
  store?: CheckpointStore;
  /** Set if the disk was too full for the first save, which a run that follows outlasts. */
  failure?: Error;
  close(): Promise<void>;
}

const DISK_FULL = ['ENOSPC', 'EDQUOT'];

/** Locks, reads and rewrites the plan's checkpoint. Throws if any of that fails. */
export async function openCheckpoint(plan: Plan, warn: (message: string) => void): Promise<Checkpoint> {
  const { checkpoint: path, kafka } = plan;
  if (!path || !kafka || plan.shipsRejects) {
    const saved = path && !plan.shipsRejects ? readCheckpoint(path, warn) : undefined;
    return { positions: new Positions(saved?.files ?? []), async close() {} };
  }
  const unlock = await lockCheckpoint(path);
  try {
    const loaded = readCheckpoint(path, warn);
    const positions = new Positions(loaded?.files ?? []);
    const store = new CheckpointStore(path, positions, checkedTopics(plan, loaded, warn), loaded);
    checkDoubt(plan, loaded);
    if (plan.exactlyOnce) {
      const { id, markerTopic: topic } = plan.exactlyOnce;
      store.exactlyOnce ??= { id, topic, committed: null, pending: null };
    }
    const hadJournal = loaded?.files.some(isJournal);
    // The first save must show that there is a journal. Later positions are made once no transaction is in doubt.
    if (!hadJournal) claimJournalPositions(plan, positions, warn);
    const isUpgrade = !!loaded && (loaded.isVersion1 || (!hadJournal && [...positions.all].some(isJournal)));
    const failure = await store.start(loaded, isUpgrade).then(
      () => undefined,
      (error: Error) => error,
    );
    const isFull = DISK_FULL.includes((failure?.cause as NodeJS.ErrnoException)?.code ?? '');
    if (failure && !(plan.follow && isFull)) throw new Error(`${failure.message}. Nothing was sent.`);
    return { positions, store, failure, close: () => store.close().finally(unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** Throws what `openCheckpoint` would, but takes no lock and writes nothing. */
export function checkCheckpoint(plan: Plan, warn: (message: string) => void): void {
  if (!plan.checkpoint || !plan.kafka) return;
  const { path } = checkpointFiles(plan.checkpoint);
  try {
    accessSync(`${dirname(path)}/.`, constants.W_OK);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new UsageError(
      `The checkpoint ${plan.checkpoint} cannot be written (${code}). Its folder must exist, and be writable.`,
    );
  }
  const loaded = readCheckpoint(plan.checkpoint, warn);
  checkedTopics(plan, loaded, warn);
  checkDoubt(plan, loaded);
}

function checkDoubt({ checkpoint, exactlyOnce }: Plan, loaded: Loaded | undefined): void {
  if (exactlyOnce || !isInDoubt(loaded?.exactlyOnce)) return;
  throw new Error(
    `The checkpoint ${checkpoint} has a transaction that may or may not be committed. Nothing was sent. ` +
      `Run with --exactly-once ${loaded?.exactlyOnce?.id}, which finds out. After a clean stop you can leave that out.`,
  );
}

/** The plan's topics, and any others that the checkpoint still has files for. */
function checkedTopics(plan: Plan, loaded: Loaded | undefined, warn: (message: string) => void): string[] {
  const topics = new Set(plan.inputs.flatMap(({ topic }) => topic ?? []));
  if (!loaded) return [...topics];
  // A topic's name may have been mistyped, and then nothing was shipped.
  const hasShipped = loaded.files.some(({ offset }) => offset > 0) || isInDoubt(loaded.exactlyOnce);
  if (hasShipped && !loaded.topics.some((topic) => topics.has(topic))) {
    const quoted = (names: Iterable<string>) => [...names].map((name) => `"${name}"`).join(' and ');
    throw new UsageError(
      `The checkpoint ${plan.checkpoint} is for the topic ${quoted(loaded.topics)}, not ${quoted(topics)}. ` +
        'Give each topic its own, or delete it to begin anew.',
    );
  }
  for (const { topic } of loaded.files) {
    if (topics.has(topic)) continue;
    topics.add(topic);
    warn(
      `The checkpoint ${plan.checkpoint} has files for the topic "${topic}", which no input names. ` +
        'A file that now goes to another topic is new there.',
    );
  }
  return [...topics];
}
