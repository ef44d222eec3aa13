import { Refusal } from './result.ts';

/** One request's part of the budget. */
export interface Admitted {
  take(bytes: number): void;
  release(): void;
}

/** Bounds the bytes of the requests under way. A topic gets half at most, so that a stalled one leaves room. */
export function admissionOf(maxBytes: number): (topic: string) => Admitted {
  const byTopic = new Map<string, number>();
  let total = 0;

  return (topic) => {
    let held = 0;
    function add(bytes: number): void {
      held += bytes;
      total += bytes;
      byTopic.set(topic, (byTopic.get(topic) ?? 0) + bytes);
    }
    return {
      take(bytes) {
        if (total + bytes > maxBytes || (byTopic.get(topic) ?? 0) + bytes > maxBytes / 2) {
          throw new Refusal('BUFFER_FULL', 'Too many bytes are under way. Try again later.');
        }
        add(bytes);
      },
      release: () => add(-held),
    };
  };
}
