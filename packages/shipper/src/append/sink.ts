import type { Topic } from 'millrace';
import type { OwnMessage } from '../transform/transform';

/** Where records go: a topic, or a dry run's printer, which takes one message at a time. */
export interface Sink extends Pick<Topic, 'ready'>, Partial<Pick<Topic, 'tryAppendSlices'>> {
  tryAppend(message: OwnMessage): boolean;
}
