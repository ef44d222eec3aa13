import type { ProducerError, RunReceipt } from 'millrace';
import { divide, originalAt } from '../format/divide';
import type { Spans } from '../format/split';
import { ACKNOWLEDGED, causeFrom, type Refusal, type Settlement } from '../pipeline/task';
import type { Recipe } from '../recipe';

export const isTimeRefused = ({ error }: Refusal) => error.kafkaError === 'INVALID_TIMESTAMP';

/** Which span each record of a run came from, and which of that span's messages it is. */
export class RecordLines {
  /** Only the records that are not the first message of the next span. This lives until the brokers have answered. */
  private readonly breaks: { record: number; index: number; part: number }[] = [];
  private nextIndex = -1;

  add(record: number, index: number, part: number): void {
    if (index !== this.nextIndex || part > 0) this.breaks.push({ record, index, part });
    this.nextIndex = index + 1;
  }

  at(record: number): { index: number; part: number } {
    const last = this.breaks[this.breaks.findLastIndex((other) => other.record <= record)];
    return last.record === record ? last : { index: last.index + record - last.record, part: 0 };
  }
}

/** Gathers the producer's receipts for one chunk's runs, and traces each refused record to its line. */
export class Receipt {
  private settlement = ACKNOWLEDGED;
  /** One more than the open runs, until `close`. */
  private open = 1;
  private readonly starts: Int32Array;
  private readonly ends: Int32Array;
  private readonly firstLines: Int32Array;

  constructor(
    private readonly recipe: Recipe,
    { starts, ends, firstLines }: Spans,
    /** The chunk's text, if a refused line is to be kept. It must last until `onSettled`. */
    private readonly text: Buffer | undefined,
    private readonly onSettled: (settlement: Settlement) => void,
  ) {
    this.starts = starts;
    this.ends = ends;
    this.firstLines = firstLines;
  }

  /** For one call of the producer. Without `recordLines`, each record is the span with its index. */
  listener(topic: string, recordLines?: RecordLines): { onSettled(run: RunReceipt): void } {
    return {
      onSettled: ({ failures }) => {
        for (const { index: record, error } of failures) {
          const { index, part } = recordLines?.at(record) ?? { index: record, part: 0 };
          this.fail(topic, index, part, error);
        }
        this.close();
      },
    };
  }

  /** Call when the producer has taken a run. */
  expect(): void {
    this.open++;
  }

  /** Call when no more runs will come. */
  close(): void {
    if (--this.open > 0) return;
    const { settlement, text } = this;
    const { refusals } = settlement;
    if (refusals.length > 1) refusals.sort((a, b) => a.index - b.index || a.part - b.part);
    if (refusals.length > 0) settlement.resumeAt = this.resumePointBefore(refusals[0].index);
    if (text && refusals.length > 0) {
      const spans = divide(text, this.recipe);
      for (const refusal of refusals) refusal.original = new Uint8Array(originalAt(spans, refusal.index));
      if (refusals.some(isTimeRefused)) settlement.text = new Uint8Array(text);
    }
    this.onSettled(settlement);
  }

  /** In a container's log a line may lie inside one of the other stream, and reading must then begin with that. */
  private resumePointBefore(index: number): Settlement['resumeAt'] {
    let first = index;
    for (let at = index - 1; at >= 0; at--) if (this.ends[at] > this.starts[first]) first = at;
    return { start: this.starts[first], line: this.firstLines[first] };
  }

  private fail(topic: string, index: number, part: number, error: ProducerError): void {
    if (this.settlement === ACKNOWLEDGED) this.settlement = { failedRecords: 0, refusals: [] };
    const { settlement } = this;
    settlement.failedRecords++;
    const cause = this.blame(error);
    if (cause === undefined) settlement.failure ??= causeFrom(error);
    else {
      const [line, start, end] = [this.firstLines[index], this.starts[index], this.ends[index]];
      settlement.refusals.push({ index, part, line, start, end, cause, topic, error: causeFrom(error) });
    }
  }

  /** Why the line is bad. Undefined if the error says nothing against it. */
  private blame({ code, kafkaError, message, written }: ProducerError): string | undefined {
    if (written !== 'no') return undefined;
    if (code === 'RECORD_TOO_LARGE')
      return `${message} With -X message.max.bytes=N at the topic's limit, such a line is found before it is sent.`;
    // A compacted topic refuses every keyless record as invalid, so that is a bad line only where those are kept.
    return kafkaError === 'INVALID_TIMESTAMP' || (kafkaError === 'INVALID_RECORD' && this.text)
      ? message
      : undefined;
  }
}
