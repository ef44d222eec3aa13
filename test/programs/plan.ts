// Turns a seed into a program: plain data, which main.ts and steps.ts carry out.
import { Dice } from '../../workers/sender/test/simulation/dice';

/** Records for these topics must arrive. The flaky one loses replies and meets passing errors. */
export const SOUND_TOPICS = ['healthy', 'flaky'];
/** Records for these topics wait until they expire, the cluster heals or the program ends. */
export const STUCK_TOPICS = ['missing', 'sick', 'stalled'];
export const PARTITIONS = 3;

const METHODS = [
  'send',
  'producerSend',
  'sendBatch',
  'persistBatch',
  'tryAppend',
  'callback',
  'tryAppendMany',
  'onSettled',
  'appendSync',
];
export const PROMISE_METHODS = METHODS.slice(0, 4);
/** These tell of all their records at once. */
export const RUN_METHODS = ['sendBatch', 'persistBatch', 'onSettled'];
/** Longer than any program runs. */
const PATIENT_MS = 600_000;

/** Reads a list such as `1-30,77`. */
export const seedsOf = (list) =>
  list.split(',').flatMap((range) => {
    const [first, last = first] = range.split('-').map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });

/**
 * No record of a patient program expires, so whatever a sound topic loses was lost to another topic,
 * however slow the machine. An impatient program's records do expire, and so all its calls must end.
 */
export function planOf(seed) {
  const dice = new Dice(seed);
  const some = (most, make) => Array.from({ length: dice.between(1, most) }, make);
  const isPatient = dice.chance(0.4);
  const isTransactional = dice.chance(0.25);
  const troubles = [...STUCK_TOPICS, 'denied'].filter(
    (topic) => dice.chance(0.4) && !(isPatient && isTransactional && topic !== 'denied'),
  );
  const bufferBytes = 1024 * dice.pick([64, 128, 512]);
  const options = {
    bufferBytes,
    lingerMs: dice.pick([undefined, undefined, undefined, 0, 5, 50]),
    compression: dice.pick(['none', 'none', 'gzip', 'lz4']),
    maxWaitingBytes: bufferBytes * dice.pick([1, 2, 64]),
    maxBlockMs: isPatient ? PATIENT_MS : dice.pick([0, 100, 400]),
    deliveryTimeoutMs: isPatient ? PATIENT_MS : dice.between(300, 700),
    flushOnExitMs: dice.pick([0, 100, 300]),
    maxPendingSends: dice.pick([undefined, undefined, 1024]),
    transactionalId: isTransactional ? 'program' : undefined,
  };
  const threads = ['main', ...some(3, () => dice.pick(['plain', 'pool']))].map((kind, index) => ({
    name: index === 0 ? 'main' : `${kind}${index}`,
    kind,
    hasOnError: dice.chance(index === 0 ? 0.85 : 0.5),
    sendsDeadLetters: !isTransactional && dice.chance(0.3),
    hasInterceptor: dice.chance(0.3),
  }));
  let workers = threads.slice(1).map(({ name }) => name);

  function deadline() {
    const kind = dice.pick(['timeout', 'timeout', 'timeout', 'signal', 'signal', 'aborted', 'invalid']);
    return { kind, ms: dice.spread(200) };
  }

  function send(depth = 0) {
    const topic = dice.pick([...SOUND_TOPICS, 'healthy', ...troubles]);
    const mayNeverEnd = isPatient && !isTransactional && !SOUND_TOPICS.includes(topic);
    const method = dice.pick(mayNeverEnd ? METHODS.slice(0, -1) : METHODS);
    const bytes = dice.chance(0.15) ? dice.between(2000, bufferBytes / 8) : dice.spread(1000);
    const most = depth > 0 ? 3 : Math.min(200, Math.ceil((2 * bufferBytes) / bytes));
    const step = { do: 'send', method, topic, bytes, count: dice.chance(0.3) ? most : dice.spread(most) };
    step.placement = dice.pick(['sticky', 'key', 'key', 'partition', 'function']);
    if (dice.chance(0.08)) step.flaw = dice.pick(['value', 'size', 'partition', 'serializer']);
    if (PROMISE_METHODS.includes(method) && dice.chance(0.35)) step.deadline = deadline();
    if (depth === 0 && dice.chance(0.3)) step.awaited = !mayNeverEnd || step.deadline !== undefined;
    if (depth < 2 && dice.chance(0.2)) step.onOutcome = dice.chance(0.8) ? send(depth + 1) : flush();
    if (depth === 0 && dice.chance(0.15)) step.onSend = send(2);
    return step;
  }

  function flush() {
    if (dice.chance(0.3)) return { do: 'flushSync', timeoutMs: dice.spread(200) };
    const step = { do: 'flush', awaited: dice.chance(0.5) };
    return isPatient || dice.chance(0.5) ? { ...step, deadline: deadline() } : step;
  }

  function threadStep() {
    if (dice.chance(0.7)) return send();
    if (dice.chance(0.4)) return flush();
    if (dice.chance(0.3)) {
      const method = dice.pick(['ready', 'partitions', 'connect']);
      return { do: 'ask', method, topic: dice.pick(['healthy', ...troubles]), deadline: deadline() };
    }
    return { do: dice.pick(['sleep', 'freeze']), ms: dice.spread(150) };
  }

  /** A worker that is killed, or frozen for good, is given nothing more to do. */
  function task() {
    const thread = dice.pick(workers);
    const fate = dice.chance(0.3) ? dice.pick(['killed', 'frozen', 'frozenThenKilled']) : undefined;
    if (fate) workers = workers.filter((name) => name !== thread);
    return {
      do: 'task',
      thread,
      steps: some(4, threadStep),
      fate,
      ms: dice.spread(300),
      awaited: dice.chance(0.5),
    };
  }

  function mainStep() {
    if (workers.length > 0 && dice.chance(0.4)) return task();
    if (dice.chance(0.8)) return threadStep();
    return { do: 'fault', fault: dice.pick(['dropReplies', 'passingError', 'errorAfterAppend', 'heal']) };
  }

  function transaction() {
    const end = dice.pick(['commit', 'commit', 'commit', 'abort']);
    const late = dice.chance(0.3) ? { ...send(2), method: dice.pick(METHODS) } : undefined;
    return { do: 'transaction', steps: some(3, mainStep), end, late };
  }

  const steps = isTransactional ? some(4, transaction) : [mainStep(), ...some(10, mainStep)];
  if (isPatient && !isTransactional)
    steps.push({ do: 'awaitSound', threads: workers.filter(() => dice.chance(0.5)) });
  // With its records stuck for good, a patient program ends only by a deadline.
  const endings = [
    'closeByTimeout',
    'closeBySignal',
    'exit',
    ...(isPatient ? [] : ['close', 'close', 'runOut']),
  ];
  const ending = { kind: dice.pick(endings), ms: dice.spread(400) - 1 };
  return { seed, isPatient, options, threads, steps, ending };
}
