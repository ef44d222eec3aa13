import { refusal } from '@millrace/contract';
import { MAX_RUN, TicketKind } from '@millrace/shared-memory';
import { show } from '../options/rules';
import type { OnOutcome, ReceiptOptions } from '../types';
import { WhenFull } from './admission';
import { callBack, outsideCallersContext } from './listeners';
import { type PendingSend, pending } from './pending';
import { Run } from './run';
import type { Scope } from './scope';
import type { RecordSource } from './sources';
import { eachRecordTo, type TopicSender } from './topic-sender';

/**
 * Appends a source's records, some at a time. Returns the index of the first that was not taken. No callback
 * runs in between: one that sent more would begin at an index that its program has not yet advanced.
 */
export function tryAppendMany(
  sender: TopicSender,
  open: () => RecordSource,
  listener: OnOutcome | ReceiptOptions | undefined,
): number {
  const { session, scope } = sender;
  const below = pending.top;
  let run: Run | undefined;
  try {
    const source = open();
    run = runFor(scope, source.from, listener);
    for (let goesOn = true; goesOn && run.from + run.taken < source.end; pending.top = below)
      goesOn = submitSome(sender, source, run);
  } catch (error) {
    // A later record's fault only ends this call. The next call begins with that record, and throws.
    if (run === undefined || run.taken === 0) throw scope.refuse(error);
  } finally {
    pending.top = below;
  }
  run.isOpen = false;
  if (run.taken === 0) session.unreadOutcomes.afterHandBack();
  // The user's code may have flushed during the call.
  else if (run.left === 0) endLater(run);
  return run.from + run.taken;
}

function endLater(run: Run): void {
  queueMicrotask(() => outsideCallersContext(() => run.endIfSettled()));
}

/** Reads and appends up to `MAX_RUN` pending records. Returns false if one was bad or was handed back. */
function submitSome(sender: TopicSender, source: RecordSource, run: Run): boolean {
  const from = run.from + run.taken;
  const most = Math.min(MAX_RUN, source.end - from);
  const below = pending.top;
  let count = 0;
  let isSound = true;
  sender.session.catchUp();
  try {
    // Reading the next message could overwrite a caller's buffer to which a record still refers.
    for (let refers = false; count < most && !refers; count++)
      refers = source.read(sender, from + count, run.isDetailed).long !== null;
  } catch (error) {
    if (count === 0) throw error;
    isSound = false;
  }
  const first = below.next as PendingSend;
  return sender.session.admit(sender, first, count, run, null, null, WhenFull.handBack) === true && isSound;
}

function runFor(scope: Scope, from: number, given: OnOutcome | ReceiptOptions | undefined): Run {
  if (given === undefined || given === null) return new Run(from, null, scope.hearsOutcomes);
  if (typeof given === 'function') return new Run(from, eachRecordTo(given, null), scope.hearsOutcomes);
  const { onSettled } = given;
  if (typeof onSettled !== 'function') {
    throw refusal(
      'INVALID_OPTION',
      `The last argument must be a callback for each record, { onSettled } or nothing, but is ${show(given)}.`,
    );
  }
  const run: Run = new Run(
    from,
    {
      kind: TicketKind.unhurried,
      onEnd: (failures) => callBack(onSettled, { from, to: from + run.taken, failures }, undefined),
    },
    scope.hearsOutcomes,
  );
  return run;
}
