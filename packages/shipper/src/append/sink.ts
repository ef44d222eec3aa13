import type { Topic } from 'millrace';
import type { OwnMessage } from '../transform/transform';

/** The producer's unpublished way to append many values from one buffer: see its append-run.ts. */
export const APPEND_RUN = Symbol.for('millrace.appendRun');

export interface Run {
  source: DataView;
  starts: Int32Array;
  ends: Int32Array;
  from: number;
  to: number;
}

/** Where records go: a topic, or a dry run's printer. */
export interface Sink extends Pick<Topic, 'ready'> {
  tryAppend(message: OwnMessage): boolean;
  /** Takes the message, and records like it with the run's leading values. Returns how many in all. */
  [APPEND_RUN]?(message: OwnMessage, run: Run): number;
}
