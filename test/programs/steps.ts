// What any thread of a program does with the producer. All that it offers and hears goes into the journal.
import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, idOf } from './journal';
import { PARTITIONS, SOUND_TOPICS } from './plan';

/** Timers fire in order, so one that is set for this much later than a deadline proves the call late. */
const TIMER_SLACK_MS = 250;
/** A blocking call can be timed only by the clock, and a starved machine needs this much. */
const BLOCKING_SLACK_MS = 10_000;
/** What the manual says that a waiting send counts for, besides its bytes. */
const WAITING_OVERHEAD_BYTES = 512;
const UNSERIALIZABLE = Symbol('unserializable');
const DEAD_LETTER = { method: 'send', topic: 'dead-letters', bytes: 20, count: 1, placement: 'sticky' };

export const freeze = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

const failureAt = (failures, index) => failures.find((each) => each.index === index)?.error;

function serialize(value) {
  if (value === UNSERIALIZABLE) throw new Error('This value has no encoding.');
  return value;
}

export class Actor {
  /** Set once the thread has attached. */
  producer;
  #serial = 0;
  #depth = 0;
  #context = new AsyncLocalStorage();
  #onSend = null;
  #deadLetters = new Set();
  /** The unsettled calls for sound topics, and what they count for. */
  #sound = new Set();
  #soundBytes = 0;

  constructor(plan, thread, log) {
    Object.assign(this, { plan, thread, log });
  }

  get options() {
    const { hasOnError, hasInterceptor } = this.thread;
    return {
      onError: hasOnError ? (error, records) => this.#onError(error, records) : undefined,
      interceptors: hasInterceptor ? [{ onSend: () => this.#intercept(), onOutcome() {} }] : undefined,
    };
  }

  /** `scope` is `{ via, transaction }`: the object to send with, and the number of its transaction, if any. */
  async run(step, scope) {
    if (step.do === 'sleep') await sleep(step.ms);
    else if (step.do === 'freeze') freeze(step.ms);
    else if (step.do === 'awaitSound') await this.#awaitSound(scope);
    else {
      const ended = this.start(step, scope);
      if (step.awaited) await ended;
    }
  }

  /** Makes the step's calls before it returns. */
  start(step, scope) {
    if (step.do === 'flushSync') return this.#flushSync(step);
    if (step.do === 'ask') return this.#ask(step, scope);
    if (step.do === 'flush')
      return this.#within(step, (deadline) => this.producer.flush(deadline)).catch(() => {});
    return this.#context.run(step, () => this.#send(step, scope));
  }

  /** `ready` waits only after a refusal, so records are appended until one finds no room. */
  #ask(step, scope) {
    const topic = scope.via.topic(step.topic);
    const filler = { method: 'tryAppend', topic: step.topic, bytes: 4000, count: 40, placement: 'key' };
    for (let index = 0; step.method === 'ready' && index < filler.count; index++) {
      const [{ id, message }] = this.#offer(filler, scope, index, 1);
      if (!this.#append(filler, topic, id, message)) break;
    }
    const target = step.method === 'connect' ? this.producer : topic;
    return this.#within(step, (deadline) => target[step.method](deadline)).catch(() => {});
  }

  #flushSync({ timeoutMs }) {
    const startMs = performance.now();
    try {
      this.producer.flushSync({ timeoutMs });
    } catch (error) {
      if (!error.written) throw error;
    }
    if (performance.now() - startMs > timeoutMs + BLOCKING_SLACK_MS) this.log('late', { call: 'flushSync' });
  }

  /** A partition keeps its order, so its earlier records have their outcomes once one more has. */
  async #awaitSound(scope) {
    await Promise.all(this.#sound);
    const step = { method: 'send', bytes: 1, count: PARTITIONS, placement: 'partition' };
    for (const topic of SOUND_TOPICS) await this.start({ ...step, topic }, scope);
  }

  #within({ deadline, method = 'flush' }, call) {
    if (!deadline) return call(undefined);
    const { kind, ms } = deadline;
    if (kind === 'invalid') return call({ timeoutMs: -ms });
    if (kind === 'aborted') return call({ signal: AbortSignal.abort() });
    const controller = new AbortController();
    const promise = call(kind === 'timeout' ? { timeoutMs: ms } : { signal: controller.signal });
    let isSettled = false;
    const check = () => isSettled || this.log('late', { call: method });
    let timer = setTimeout(() => {
      controller.abort();
      timer = setTimeout(() => setImmediate(check), TIMER_SLACK_MS);
    }, ms);
    const onSettled = () => {
      isSettled = true;
      clearTimeout(timer);
    };
    promise.then(onSettled, onSettled);
    return promise;
  }

  #send(step, scope) {
    const { method, topic: name, count } = step;
    const topic = scope.via.topic(name, {
      valueSerializer: step.flaw === 'serializer' ? serialize : undefined,
      partitioner: step.placement === 'function' ? ({ partitions }) => partitions.at(-1).id : undefined,
    });
    // Both are used up by the step's first record.
    let { onOutcome } = step;
    this.#onSend = step.onSend && (() => this.start(step.onSend, scope));
    const hear = (id, error, delivery, details) => {
      this.log('outcome', { id, error: error ? describeError(error) : undefined, delivery, ...details });
      const next = onOutcome;
      onOutcome = undefined;
      if (next) this.#nested(() => this.start(next, scope));
    };
    const offer = (from, length) => this.#offer(step, scope, from, length);
    const calls = [];
    if (method === 'sendBatch' || method === 'persistBatch') {
      const offers = offer(0, count);
      calls.push(
        this.#promised(step, offers, hear, (deadline) =>
          topic[method](
            offers.map(({ message }) => message),
            deadline,
          ),
        ),
      );
    } else if (method === 'tryAppendMany') this.#appendMany(topic, offer(0, count));
    else if (method === 'onSettled') this.#appendMany(topic, offer(0, count), hear);
    else
      for (let index = 0; index < count; index++) {
        const [{ id, message }] = offer(index, 1);
        if (method === 'send' || method === 'producerSend') {
          const isDirect = method === 'send' || step.flaw === 'serializer';
          const call = (deadline) =>
            isDirect ? topic.send(message, deadline) : scope.via.send({ ...message, topic: name }, deadline);
          calls.push(
            this.#promised(step, [{ id }], hear, (deadline) => call(deadline).then((delivery) => [delivery])),
          );
        } else if (!this.#append(step, topic, id, message, hear) && method === 'appendSync') break;
      }
    this.#onSend = null;
    return Promise.all(calls);
  }

  /** Logs and returns the step's next records. The flaw, if any, is in its middle one. */
  #offer(step, { transaction, isLate }, from, length) {
    const { method, topic, bytes, count, placement, deadline, deadLetterOf } = step;
    const load = this.#soundBytes + length * (bytes + WAITING_OVERHEAD_BYTES);
    return Array.from({ length }, (_, offset) => {
      const index = from + offset;
      const id = `${this.thread.name}.${this.#serial++}`;
      const message = { value: `${id} `.padEnd(bytes, String(index)) };
      if (placement === 'key') Object.assign(message, { key: id, headers: { id } });
      if (placement === 'partition') message.partition = index % PARTITIONS;
      const flaw = index === count >> 1 ? step.flaw : undefined;
      if (flaw === 'value') message.value = 42;
      if (flaw === 'size') message.value = message.value.padEnd(this.plan.options.bufferBytes + 1);
      if (flaw === 'partition') message.partition = PARTITIONS;
      if (flaw === 'serializer') message.value = UNSERIALIZABLE;
      if (deadLetterOf) this.#deadLetters.add(id);
      const isNested = this.#depth > 0;
      this.log('offered', {
        id,
        topic,
        method,
        bytes,
        flaw: step.flaw,
        deadline: deadline?.kind,
        load,
        transaction,
        isLate,
        isNested,
        deadLetterOf: deadLetterOf?.[0],
      });
      return { id, message };
    });
  }

  #promised(step, offers, hear, call) {
    // A refusal settles within a few microtasks, so a call that outlives these has waited.
    let waited = false;
    const settled = this.#within(step, call).then(
      (deliveries) => offers.forEach(({ id }, index) => void hear(id, null, deliveries?.[index])),
      (error) =>
        offers.forEach(({ id }, index) => {
          const outcome = error.failures
            ? failureAt(error.failures, index)
            : (error.outcomes?.[index] ?? error);
          if (outcome?.code) hear(id, outcome, undefined, { waited: waited && offers.length === 1 });
          else hear(id, null, outcome);
        }),
    );
    (async () => {
      for (let turn = 0; turn < 20; turn++) await null;
      waited = true;
    })();
    if (!SOUND_TOPICS.includes(step.topic)) return settled;
    const bytes = offers.length * (step.bytes + WAITING_OVERHEAD_BYTES);
    this.#soundBytes += bytes;
    this.#sound.add(settled);
    return settled.then(() => {
      this.#soundBytes -= bytes;
      this.#sound.delete(settled);
    });
  }

  /** Returns whether the record was accepted. */
  #append(step, topic, id, message, hear) {
    const callback = (error, delivery) => {
      if (![undefined, step].includes(this.#context.getStore())) this.log('foreignContext', { id });
      hear(id, error, delivery, { waited: true });
    };
    try {
      const isTaken =
        step.method === 'appendSync'
          ? (topic.appendSync(message) ?? true)
          : topic.tryAppend(message, step.method === 'callback' ? callback : undefined);
      this.log(isTaken ? 'accepted' : 'declined', { id });
      return isTaken;
    } catch (error) {
      this.log('outcome', { id, error: describeError(error), threw: true });
      return false;
    }
  }

  #appendMany(topic, offers, hear) {
    const onSettled = ({ from, to, failures }) => {
      for (let index = from; index < to; index++)
        hear(offers[index].id, failureAt(failures, index), undefined, { waited: true });
    };
    const messages = offers.map(({ message }) => message);
    let next = 0;
    for (let from = -1; next > from && next < offers.length; ) {
      from = next;
      try {
        next = topic.tryAppendMany(messages, from, hear && { onSettled });
        for (const { id } of offers.slice(from, next)) this.log('accepted', { id });
      } catch (error) {
        this.log('outcome', { id: offers[next++].id, error: describeError(error), threw: true });
      }
    }
    for (const { id } of offers.slice(next)) this.log('declined', { id });
  }

  #intercept() {
    const onSend = this.#onSend;
    this.#onSend = null;
    if (onSend) this.#nested(onSend);
  }

  #onError(error, records) {
    const ids = records.map(({ value }) => idOf(value));
    this.log('reported', { ids, error: describeError(error) });
    if (!this.thread.sendsDeadLetters || ids.every((id) => this.#deadLetters.has(id))) return;
    this.#nested(() => this.start({ ...DEAD_LETTER, deadLetterOf: ids }, { via: this.producer }));
  }

  #nested(action) {
    this.#depth++;
    try {
      action();
    } finally {
      this.#depth--;
    }
  }
}
