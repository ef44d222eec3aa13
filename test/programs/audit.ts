// Compares what a program offered and heard with what the broker stored and the producer counted.
import { PROMISE_METHODS, RUN_METHODS, SOUND_TOPICS } from './plan';

const FATES = ['delivered', 'failed', 'unknown', 'refused'];
/** What the manual says that an unread report costs, besides its records. */
const REPORT_OVERHEAD_BYTES = 512;

/** Returns a sentence for each promise that the run broke. */
export function audit(plan, result) {
  const { exitCode, stderr, events } = result;
  if (exitCode === null) {
    return [`never ended: ${JSON.stringify(events.findLast(({ event }) => event === 'step')?.step)}`];
  }
  if (exitCode !== 0) return [`crashed: ${stderr}`];
  const all = (name) => events.filter(({ event }) => event === name);
  const run = { ...result, plan, all, records: historiesOf(result, all) };
  const checks = [
    oneOutcome,
    truthful,
    heard,
    ordered,
    counted,
    punctual,
    isolated,
    deadLetters,
    atomic,
    whole,
  ];
  return checks.flatMap((check) => [...check(run)]);
}

/** Each record's offer, with all that followed it. */
function historiesOf({ stored, committed }, all) {
  const busyKills = all('killing').filter(({ isBusy }) => isBusy);
  const records = new Map();
  for (const offer of all('offered')) {
    // A thread that is killed while it runs may not have logged what it did or heard last.
    const isCutShort = busyKills.some(({ name }) => name === offer.thread);
    records.set(offer.id, { ...offer, isCutShort, outcomes: [], reports: [], copies: [] });
  }
  for (const { id, at } of all('accepted'))
    Object.assign(records.get(id), { isAccepted: true, acceptedAt: at });
  for (const { id } of all('declined')) records.get(id).isDeclined = true;
  for (const outcome of all('outcome')) records.get(outcome.id).outcomes.push(outcome);
  for (const report of all('reported')) for (const id of report.ids) records.get(id).reports.push(report);
  for (const copy of stored) records.get(copy.id).copies.push(copy);
  for (const { id } of committed) records.get(id).isCommitted = true;
  return [...records.values()];
}

const label = ({ id, method, topic }) => `${id} (${method} to ${topic})`;
const errorsOf = ({ outcomes, reports }) => [...outcomes, ...reports].flatMap(({ error }) => error ?? []);
const isListenedTo = ({ method }) => [...PROMISE_METHODS, 'callback', 'onSettled'].includes(method);
/** A deadline ends the wait and not the delivery, so such an error is not the record's outcome. */
const gaveUp = ({ code, written }) => written === 'maybe' && (code === 'TIMEOUT' || code === 'ABORTED');

function* oneOutcome({ records }) {
  for (const record of records) {
    const { outcomes, reports, copies, isCutShort, isDeclined } = record;
    if (copies.length > 1) yield `stored twice: ${label(record)}`;
    if (isDeclined && outcomes.length + reports.length + copies.length > 0)
      yield `declined but taken: ${label(record)}`;
    // The promise of a thread that was frozen as the producer ended is settled once the thread runs again.
    const isReportedFirst = reports[0]?.at < outcomes[0]?.at && record.thread !== 'main';
    const isFinal = outcomes.length > 0 && !(outcomes[0].error && gaveUp(outcomes[0].error));
    const isTwice = reports.length > 1 || (reports.length > 0 && isFinal && !isReportedFirst);
    if (outcomes.length > 1 || (isTwice && !isCutShort)) yield `heard twice: ${label(record)}`;
  }
}

function* truthful({ records }) {
  for (const record of records) {
    const [copy] = record.copies;
    const delivery = record.outcomes[0]?.delivery;
    const isAsTold =
      copy?.topic === delivery?.topic &&
      copy?.partition === delivery?.partition &&
      copy?.offset === delivery?.offset;
    if (record.outcomes.some(({ error }) => !error) && !copy)
      yield `acknowledged but not stored: ${label(record)}`;
    if (delivery && !isAsTold) yield `not where its delivery says: ${label(record)}`;
    for (const { code, written, message } of errorsOf(record)) {
      if (!code || !written) yield `error with no code: ${label(record)}: ${message}`;
      if (copy && written === 'no') yield `stored although not written: ${label(record)}: ${code}`;
      if (code === 'SENDER_DIED') yield `sender died: ${message}`;
    }
  }
}

/**
 * A bare count is enough where the records are out of reach, or there is no onError to take them.
 * A run tells of all its records at once, so one that is never settled may keep early failures to itself.
 */
function* heard({ plan, records, all, stderr }) {
  const silent = records.filter(
    ({ outcomes, reports, copies, isDeclined, isCutShort, isAccepted, method }) =>
      outcomes.length + reports.length + copies.length === 0 &&
      !isDeclined &&
      !RUN_METHODS.includes(method) &&
      !(isCutShort && (!isAccepted || method === 'callback')),
  );
  const messages = all('reported')
    .filter(({ ids }) => ids.length === 0)
    .map(({ error }) => error.message);
  const counts = [...messages, stderr].join('\n').matchAll(/(\d+) (?:record|send)s? (?:was|were)/g);
  const bareCount = [...counts].reduce((sum, [, count]) => sum + Number(count), 0);
  // Once the process is exiting, no promise of the main thread is heard, and their failures are printed.
  const unheard = stderr.includes('failed during exit')
    ? silent.filter((record) => record.thread !== 'main' || !isListenedTo(record))
    : silent;
  if (unheard.length > bareCount)
    yield `nobody heard: ${unheard.length - bareCount} of ${unheard.length}, such as ${label(unheard[0])}`;

  const lost = records.filter(
    ({ outcomes, isDeclined }) => !isDeclined && (outcomes.length === 0 || outcomes[0].error),
  );
  const mayOverflow =
    lost.reduce((sum, { bytes }) => sum + bytes + REPORT_OVERHEAD_BYTES, 0) > plan.options.bufferBytes;
  const withheld = silent.find((record) => record.isAccepted && !isListenedTo(record));
  if (withheld && plan.threads[0].hasOnError && !mayOverflow)
    yield `not given to onError: ${label(withheld)}`;

  for (const record of records) {
    const isAwake = record.thread === 'main' && all('closed').length > 0;
    if (isAwake && isListenedTo(record) && !record.isDeclined && record.outcomes.length === 0)
      yield `never settled: ${label(record)}`;
  }
  for (const { id } of all('foreignContext')) yield `callback in another call's context: ${id}`;
}

/** A call from inside another has no place in the thread's order. */
function* ordered({ records, stored }) {
  const offers = new Map(records.map((record) => [record.id, record]));
  const latest = new Map();
  for (const { id, topic, partition } of stored) {
    const record = offers.get(id);
    if (record.isNested) continue;
    const key = `${topic} ${partition} ${record.thread}`;
    if (latest.get(key)?.at > record.at)
      yield `out of order: ${label(record)} after ${label(latest.get(key))}`;
    latest.set(key, record);
  }
}

/** The counters in which a record may stand, given what is known of it. Null is none of them. */
function possibleFates(record) {
  const [outcome] = record.outcomes;
  const error = errorsOf(record).find((each) => !gaveUp(each));
  if (record.isDeclined) return [null, 'refused'];
  if (outcome && !outcome.error) return ['delivered'];
  if (error?.written === 'maybe') return ['unknown'];
  if (error && outcome?.threw && record.method !== 'appendSync') return ['refused'];
  if (error) return outcome && !outcome.waited ? ['failed', 'refused'] : ['failed'];
  if (record.copies.length > 0) return ['delivered', 'unknown'];
  // A `sendBatch` that ends by its deadline does not say which of its records it had refused.
  const mayBeRefused = outcome ? RUN_METHODS.includes(record.method) && record.flaw : !record.isAccepted;
  return ['failed', 'unknown', ...(mayBeRefused ? ['refused'] : []), ...(record.isCutShort ? [null] : [])];
}

function* counted({ records, all }) {
  const [closed] = all('closed');
  if (!closed) return;
  const { counts, stats } = closed;
  for (const fate of FATES.slice(0, 3)) {
    if (counts[fate] !== stats.records[fate]) yield `close and stats() differ: ${fate}`;
  }
  // Calls on other threads may be refused while the main thread reads the counts, and after.
  const possible = records.map((record) => {
    const fates = possibleFates(record);
    const isRacing =
      record.thread !== 'main' && record.outcomes[0]?.error?.code === 'CLOSED' && fates.includes('refused');
    return record.at > closed.at ? [null] : isRacing ? [...fates, null] : fates;
  });
  // A thread killed between placing a waiting send and uncounting it has that send counted twice.
  const slack = all('killing').filter(({ isBusy }) => isBusy).length;
  for (const group of [...FATES.map((fate) => [fate]), FATES]) {
    const count = group.reduce((sum, fate) => sum + stats.records[fate], 0);
    const least = possible.filter((fates) => fates.every((fate) => group.includes(fate))).length;
    const most = possible.filter((fates) => fates.some((fate) => group.includes(fate))).length;
    if (count < least || count > most + slack)
      yield `miscounted: ${group.join(' + ')} is ${count}, not ${least} to ${most}`;
  }
}

function* punctual({ all }) {
  for (const { call, thread } of all('late')) yield `outlived its deadline: ${call} on ${thread}`;
}

function* isolated({ plan, records }) {
  const { transactionalId, maxWaitingBytes } = plan.options;
  for (const record of records) {
    const codes = errorsOf(record).map(({ code }) => code);
    if (!plan.isPatient || transactionalId || !SOUND_TOPICS.includes(record.topic) || record.flaw) continue;
    const excuses = [
      'CLOSED',
      'BATCH_TOO_LARGE',
      ...(record.deadline ? ['TIMEOUT', 'ABORTED', 'INVALID_OPTION'] : []),
      ...(record.load > maxWaitingBytes / 16 ? ['BUFFER_FULL'] : []),
    ];
    const code = codes.find((each) => !excuses.includes(each));
    if (code) yield `a sound topic lost a record: ${label(record)}: ${code}`;
  }
}

/** A record that was accepted before `close` may have a dead letter, unless a deadline cuts the close short. */
function* deadLetters({ plan, records, all }) {
  if (plan.ending.kind !== 'close') return;
  const closingAt = all('step').at(-1).at;
  const early = new Set(
    records.filter((each) => each.acceptedAt < closingAt && !isListenedTo(each)).map(({ id }) => id),
  );
  for (const record of records) {
    const isRefused = errorsOf(record).some(({ code }) => code === 'CLOSED');
    if (isRefused && record.thread === 'main' && early.has(record.deadLetterOf))
      yield `dead letter refused while closing: ${label(record)}`;
  }
}

function* atomic({ plan, records, all }) {
  for (const { transaction, end, error } of all('ended')) {
    const ending = all('ending').find((each) => each.transaction === transaction);
    const offered = records.filter((record) => record.transaction === transaction && !record.isDeclined);
    // A callback may send while the transaction ends, and another thread's may then be in it or not.
    const members = offered.filter(
      ({ at, isNested, thread }) => at < ending.at && !(isNested && thread !== 'main'),
    );
    const visible = offered.find(({ isCommitted }) => isCommitted);
    const isCommitted = end === 'commit' && (!error || (error.code === 'TRANSACTION_UNKNOWN' && visible));
    const absent = members.find(
      (record) => !record.isCommitted && !(record.isCutShort && !record.isAccepted),
    );
    if (isCommitted && absent)
      yield `committed without a record: ${label(absent)}: ${errorsOf(absent)[0]?.code}`;
    if (!isCommitted && visible) yield `visible although aborted: ${label(visible)}`;
    const late = offered.find(
      ({ isLate, isAccepted, copies }) => isLate && (isAccepted || copies.length > 0),
    );
    if (late) yield `accepted after its transaction's end: ${label(late)}`;
    const isBlameless = offered.every(
      (record) =>
        record.thread === 'main' &&
        !record.deadline &&
        errorsOf(record).every(({ code }) => code === 'TRANSACTION_ABORTED'),
    );
    if (plan.isPatient && error && isBlameless && all('killing').length === 0)
      yield `aborted for no reason: ${error.message}`;
  }
}

function* whole({ all }) {
  for (const {
    stats: { buffer, records },
  } of all('closed')) {
    if (buffer.usedBytes + buffer.waiters + records.pending > 0)
      yield `the buffer is not whole: ${JSON.stringify(buffer)}`;
  }
}
