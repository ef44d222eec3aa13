import type { Topic } from 'millrace';
import type { OwnMessage } from '../transform/transform';

/** Where records go: a topic, or a dry run's printer. */
export interface Sink extends Pick<Topic, 'ready' | 'tryAppendSlices'> {
  tryAppend(message: OwnMessage): boolean;
}
