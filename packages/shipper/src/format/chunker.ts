import type { Clock } from '../clock';
import { ContainerChunker } from './container-chunker';
import { EventChunker } from './event-chunker';
import type { JoinRules } from './joiner';
import { type Chunker, Held, LineChunker } from './line-chunker';
import { maxHeldBytes } from './lines';

export type { Chunker, Overlong, Piece, Whole } from './line-chunker';

export function createChunker(rules: JoinRules, clock: Clock): Chunker {
  const { container, eventStart, maxLineBytes } = rules;
  const lines = new LineChunker(new Held(maxHeldBytes(maxLineBytes)));
  if (container) return new ContainerChunker(lines, rules, clock);
  return eventStart
    ? new EventChunker(lines, new Held(maxHeldBytes(maxLineBytes)), eventStart, clock)
    : lines;
}
