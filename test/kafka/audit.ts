import { Outcome, positionOf, recordAt } from './workload';

const MAX_PROBLEMS = 10;

/** Compares what a consumer finds with what the writers were told. `problems` is empty if all promises held. */
export async function audit(kafka, topic, ledgers) {
  const problems = [];
  const report = (what, thread, index) => {
    if (problems.length < MAX_PROBLEMS) problems.push(`${what}: record ${index} of thread ${thread}`);
  };
  const threads = ledgers.map((ledger) => ({
    ...ledger,
    found: new Uint8Array(ledger.outcomes.length),
    latest: [],
  }));
  let stored = 0;

  await kafka.scan(topic, ({ partition, offset, key, value }) => {
    stored++;
    const { thread, index } = positionOf(value);
    if (!threads[thread]?.outcomes[index]) return report('never sent', thread, index);
    const { outcomes, partitions, offsets, found, latest } = threads[thread];
    const sent = recordAt(thread, index);
    if (key?.toString('latin1') !== sent.key || !value.equals(Buffer.from(sent.value)))
      report('altered', thread, index);
    if (found[index]) report('duplicated', thread, index);
    else if (index < latest[partition]) report('out of order', thread, index);
    found[index] = 1;
    latest[partition] = index;
    if (outcomes[index] === Outcome.notWritten) report('reported as not written', thread, index);
    if (outcomes[index] !== Outcome.delivered) return;
    const isAtOffset = offsets[index] === offset || offsets[index] === -1;
    if (partitions[index] !== partition || !isAtOffset) report('not where reported', thread, index);
  });

  const counts = Object.keys(Outcome).map(() => 0);
  let withoutOffset = 0;
  for (const [thread, { outcomes, offsets, found }] of threads.entries()) {
    outcomes.forEach((outcome, index) => {
      counts[outcome]++;
      if (offsets[index] === -1) withoutOffset++;
      if (outcome === Outcome.pending) report('no outcome', thread, index);
      if ((outcome === Outcome.delivered || outcome === Outcome.accepted) && !found[index])
        report('lost', thread, index);
    });
  }
  return {
    problems,
    stored,
    acknowledged: counts[Outcome.delivered] + counts[Outcome.accepted],
    withoutOffset,
    notWritten: counts[Outcome.notWritten],
    maybeWritten: counts[Outcome.maybeWritten],
  };
}
