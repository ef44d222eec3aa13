// What becomes of the lines whose records a broker has refused, outside a transaction.
import { isTimeRefused } from '../append/receipt';
import { sleep } from '../clock';
import { divide } from '../format/divide';
import { locationOf, type Refusal, type Settlement } from '../pipeline/task';
import type { Run } from '../run';
import type { Sent } from './sent';

/** After this many refused times in a row, each further one is tried only after a pause. */
const QUICK_ATTEMPTS = 16;
const RETRY_MS = 5000;

/** A failure of records that is no fault of theirs. It concerns only the input that sent them. */
export class TopicRefusal extends Error {}

/** The first refusal of each line. */
export const byLine = (refusals: Refusal[]) =>
  refusals.filter(({ index }, at) => index !== refusals[at - 1]?.index);

/** Resolves once each refused line is stored with another time, or reported as bad. Rejects if one cannot be. */
export async function settleRefusals(sent: Sent, first: Settlement, run: Run): Promise<void> {
  const { owner, source } = sent;
  let parts: Map<number, number[]> | undefined;
  for (let settlement = first, attempt = 0; settlement.failedRecords > 0 || settlement.failure; attempt++) {
    const { failure, refusals, text } = settlement;
    if (failure) throw new TopicRefusal(failure.message);
    const isResent = (refusal: Refusal) => owner.recipe.keepsLines && isTimeRefused(refusal);
    const [resent, bad] = [refusals.filter(isResent), refusals.filter((refusal) => !isResent(refusal))];
    const fatal = owner.badLines.report(sent, owner.recipe.skipBadLines ? byLine(bad) : bad.slice(0, 1));
    if (fatal) throw new Error(fatal);
    run.refusedRecords += refusals.length;
    run.count(owner.index, 'records', -bad.length);
    if (resent.length === 0) return;
    if (attempt >= QUICK_ATTEMPTS && !(await sleep(run.clock, RETRY_MS, run.stopped)))
      throw new TopicRefusal(resent[0].cause);
    owner.timeLimits.learn(resent, source.name, attempt);
    parts = partsOf(resent, parts);
    settlement = await resend(sent, text as Uint8Array, parts);
  }
}

/** A chunk that was sent again numbers only the messages that it had. */
function partsOf(refusals: Refusal[], before: Map<number, number[]> | undefined): Map<number, number[]> {
  const parts = new Map<number, number[]>();
  for (const { index, part } of refusals)
    parts.set(index, [...(parts.get(index) ?? []), before?.get(index)?.[part] ?? part]);
  return parts;
}

async function resend(
  sent: Sent,
  text: Uint8Array,
  refusedParts: Map<number, number[]>,
): Promise<Settlement> {
  const { owner, sequence, linesBefore } = sent;
  const { starts } = divide(Buffer.from(text.buffer, text.byteOffset, text.length), owner.recipe);
  const skipped = new Set([...starts.keys()].filter((index) => !refusedParts.has(index)));
  const { appended, settled } = owner.workers.run({
    ...locationOf(sent),
    ...{ input: owner.index, sequence, text, skipped, refusedParts },
    cells: Float64Array.of(linesBefore, 0),
    timeRanges: owner.timeLimits.current(),
  });
  const { badLines, doneBytes, failure } = await appended;
  if (doneBytes < text.length) throw new TopicRefusal(failure ?? 'The run was cut short.');
  // A transform need not give the same answer twice.
  owner.badLines.report(sent, badLines);
  return settled;
}
