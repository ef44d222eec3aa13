// The main thread of a program: it creates the producer, directs the workers, and ends the process.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MessageChannel, Worker } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { describeError } from './journal';

/** A plain worker's event loop runs between tasks. A pool worker's does not: piscina parks it in Atomics.wait. */
function startWorker(file, workerData) {
  if (workerData.thread.kind === 'pool') {
    const pool = new Piscina({ filename: file.href, workerData, minThreads: 1, maxThreads: 1 });
    // The pool would replace a worker that was terminated, but not once it is destroyed.
    return {
      post: (task) => pool.run(task, { transferList: [task.port] }).catch(() => {}),
      kill: () => pool.destroy(),
    };
  }
  const worker = new Worker(file, { workerData });
  worker.unref();
  return { post: (task) => worker.postMessage(task, [task.port]), kill: () => worker.terminate() };
}

export async function runMain(actor, { createProducer }, setup, file) {
  const { plan, log } = actor;
  const producer = createProducer({ brokers: setup.brokers, ...plan.options, ...actor.options });
  actor.producer = producer;
  const workers = new Map();
  const tasks = [];
  const doomed = plan.steps.flatMap((step) => [step, ...(step.steps ?? [])]).filter(({ fate }) => fate);
  let transactionCount = 0;

  function runTask({ thread: name, steps, fate, ms }, { via, transaction }) {
    const thread = plan.threads.find((each) => each.name === name);
    const worker = workers.get(name) ?? startWorker(file, { setup, thread, handle: producer.handle });
    workers.set(name, worker);
    worker.last = (async () => {
      await worker.last;
      const { port1, port2: port } = new MessageChannel();
      worker.post({ steps, fate, port, transaction, handle: transaction && via.handle });
      // The worker says when it has done its steps or, if it is to be killed among them, when it begins.
      await once(port1, 'message');
      port1.close();
      if (fate !== 'killed' && fate !== 'frozenThenKilled') return;
      await sleep(fate === 'killed' ? ms / 10 : ms);
      log('killing', { name, isBusy: fate === 'killed' });
      await worker.kill();
    })();
    tasks.push(worker.last);
    return worker.last;
  }

  async function runTransaction({ steps, end, late }) {
    const via = await producer
      .beginTransaction()
      .catch((error) => void log('notBegun', describeError(error)));
    if (!via) return;
    const scope = { via, transaction: ++transactionCount };
    await runSteps(steps, scope);
    log('ending', { transaction: scope.transaction, end });
    const ended = via[end]();
    if (late) actor.start(late, { ...scope, isLate: true });
    const error = await ended.then(() => undefined, describeError);
    log('ended', { transaction: scope.transaction, end, error });
  }

  async function runSteps(steps, scope) {
    for (const step of steps) {
      log('step', { step });
      if (step.do === 'transaction') await runTransaction(step);
      else if (step.do === 'fault') {
        process.send(step.fault);
        await once(process, 'message');
      } else if (step.do === 'task') {
        const done = runTask(step, scope);
        if (step.awaited) await done;
      } else {
        for (const thread of step.threads ?? []) await runTask({ thread, steps: [{ do: step.do }] }, scope);
        await actor.run(step, scope);
      }
    }
    await Promise.all(tasks);
  }

  async function close({ kind, ms }) {
    const controller = new AbortController();
    const deadlines = { closeByTimeout: { timeoutMs: ms }, closeBySignal: { signal: controller.signal } };
    setTimeout(() => controller.abort(), ms);
    const counts = await producer.close(deadlines[kind]);
    log('closed', { counts, stats: producer.stats() });
    // Workers that can still run hear their outcomes before the process ends.
    for (const [thread] of workers) {
      const isPlain = thread.startsWith('plain') && !doomed.some((step) => step.thread === thread);
      if (isPlain) await runTask({ thread, steps: [{ do: 'sleep', ms: 1 }] }, {});
    }
    await sleep(1);
  }

  await runSteps(plan.steps, { via: producer });
  log('step', { step: plan.ending });
  // This listener is added after the producer's own, and so sees what that leaves.
  process.on('exit', () => log('exited', { stats: producer.stats() }));
  // A pool whose task never ends holds the process open.
  if (plan.ending.kind === 'runOut' && !doomed.some(({ fate }) => fate === 'frozen')) return;
  if (plan.ending.kind.startsWith('close')) await close(plan.ending);
  process.exit();
}
