import type { Arena } from '../arena';
import { dequeAt, dequeIndexOf } from '../layout';
import { Board, STATUS_NOTICE } from './board';
import { addDeques, type PartitionEntry, topicName } from './topic-table';

/** The topic table as the sender sees it. Topics are addressed by their index in it. */
export class SenderTopics {
  readonly #board: Board;

  constructor(private readonly arena: Arena) {
    this.#board = new Board(arena);
  }

  nameOf(topic: number): string {
    return topicName(this.arena, topic);
  }

  stagingDequeOf(topic: number): number {
    return dequeAt(topic);
  }

  topicOfStagingDeque(deque: number): number {
    return dequeIndexOf(deque);
  }

  /** Returns deques for new partitions, or null beyond the limit. */
  addDeques(count: number): number[] | null {
    return addDeques(this.arena.words, count);
  }

  /** Tells the threads of a topic's partitions. Returns false if the table is full. */
  publish(topic: number, partitions: PartitionEntry[]): boolean {
    if (!this.#board.publish(topic, partitions)) return false;
    this.arena.raiseGeneration();
    return true;
  }

  publishStatus(status: unknown): void {
    this.#board.publish(STATUS_NOTICE, status);
  }
}
