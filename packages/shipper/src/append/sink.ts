import type { Topic } from 'millrace';

/** Where records go: a topic, or a dry run's printer. */
export type Sink = Pick<Topic, 'ready' | 'tryAppendMany' | 'tryAppendSlices'>;
