import type { InputState } from '../run';

/** One entry of the plan, which feeds its pipeline with text and cursors: files and streams, or the journal. */
export interface Input {
  /** Resolves to whether all was read. One that follows ends when the run stops. */
  read(): Promise<boolean>;
  /** What it has not read yet. */
  state(): InputState;
  /** The absolute paths under which its unfinished files were found. */
  paths(): string[];
  /** Call once nothing more will be acknowledged. */
  close(): void;
}
