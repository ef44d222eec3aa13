import { UsageError } from '@millrace/contract';
import type { Plan } from '../plan';
import { Places } from './places';
import { type Loaded, readCheckpoint } from './read';
import { isInDoubt } from './saved';
import { CheckpointStore, lockCheckpoint } from './store';

export interface Checkpoint {
  places: Places;
  /** Absent without `--checkpoint`, and in a dry run. */
  store?: CheckpointStore;
  close(): Promise<void>;
}

/** Locks, reads and rewrites the plan's checkpoint. Throws if any of that fails. */
export async function openCheckpoint(plan: Plan, warn: (message: string) => void): Promise<Checkpoint> {
  const { checkpoint: path, kafka } = plan;
  if (!path || !kafka) {
    return { places: new Places((path && readCheckpoint(path, warn)?.files) || []), async close() {} };
  }
  const unlock = await lockCheckpoint(path);
  try {
    const loaded = readCheckpoint(path, warn);
    const places = new Places(loaded?.files ?? []);
    const store = new CheckpointStore(path, places, checkedTopics(plan, loaded, warn), loaded);
    if (plan.exactlyOnce) {
      const { id, markerTopic: topic } = plan.exactlyOnce;
      store.exactlyOnce ??= { id, topic, committed: null, pending: null };
    } else if (isInDoubt(store.exactlyOnce)) {
      throw new Error(
        `The checkpoint ${path} has a transaction that may or may not be committed. Nothing was sent. ` +
          `Run with --exactly-once ${store.exactlyOnce?.id}, which finds out. After a clean stop you can leave that out.`,
      );
    }
    await store.start(loaded).catch((error) => {
      throw new Error(`${error.message}. Nothing was sent.`);
    });
    return { places, store, close: () => store.close().finally(unlock) };
  } catch (error) {
    unlock();
    throw error;
  }
}

/** The plan's topics, and any others that the checkpoint still has files for. */
function checkedTopics(plan: Plan, loaded: Loaded | undefined, warn: (message: string) => void): string[] {
  const topics = new Set(plan.inputs.flatMap(({ topic }) => topic ?? []));
  if (!loaded) return [...topics];
  if (!loaded.topics.some((topic) => topics.has(topic))) {
    const quoted = (names: Iterable<string>) => [...names].map((name) => `"${name}"`).join(' and ');
    throw new UsageError(
      `The checkpoint ${plan.checkpoint} is for the topic ${quoted(loaded.topics)}, not ${quoted(topics)}. ` +
        'Give each topic its own.',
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
