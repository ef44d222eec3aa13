// What the simulated disk, Kafka and shipper share: one seeded source of chance, and one virtual clock.
const EPOCH_MS = Date.UTC(2026, 0, 1);

export const world = {
  nowMs: 0,
  state: 1,
  timers: [],
  /** The running shipper. Once it is dead, its timers are dropped and nothing that it does has an effect. */
  process: { isDead: true },
  /** Each is called at every file operation and request of the shipper's. */
  hooks: new Set(),
};

export function reset(seed) {
  Object.assign(world, { nowMs: 0, state: Math.imul(seed, 0x9e3779b1) | 1, timers: [], hooks: new Set() });
}

/** A whole number from `least` to `most`. */
export function between(least, most) {
  world.state ^= world.state << 13;
  world.state ^= world.state >>> 17;
  world.state ^= world.state << 5;
  return least + ((world.state >>> 4) % (most - least + 1));
}

export const oneOf = (items) => items[between(0, items.length - 1)];
export const wallMs = () => EPOCH_MS + Math.floor(world.nowMs);

export function after(ms, call, owner) {
  const timer = { atMs: world.nowMs + ms, call, owner };
  world.timers.splice(world.timers.findLastIndex(({ atMs }) => atMs <= timer.atMs) + 1, 0, timer);
  return () => {
    timer.call = undefined;
  };
}

export const pause = (ms, owner) => new Promise((resolve) => after(ms, resolve, owner));

export const clockOf = (process) => ({
  now: () => world.nowMs,
  wallMs,
  after: (ms, call) => after(Math.max(1, ms), call, process),
  nextTurn: () => pause(0.01, process),
});

/** Lets the world move between two operations of the shipper. */
export function operation() {
  if (!world.process.isDead) for (const hook of [...world.hooks]) hook();
}

/** Runs a generator. It yields a time to wait, or `{ operations, ms }` to go on after whichever comes first. */
export function act(actor) {
  const { value, done } = actor.next();
  if (done) return;
  let { operations = Infinity, ms = value } = value;
  const hook = () => --operations === 0 && resume();
  const cancel = after(ms, resume);
  world.hooks.add(hook);
  function resume() {
    cancel();
    world.hooks.delete(hook);
    act(actor);
  }
}

export async function runUntil(isOver) {
  for (;;) {
    await new Promise((resolve) => setImmediate(resolve));
    if (isOver()) return;
    let timer = world.timers.shift();
    while (timer && (!timer.call || timer.owner?.isDead)) timer = world.timers.shift();
    if (!timer) throw new Error('Nothing is left to happen.');
    world.nowMs = timer.atMs;
    timer.call();
  }
}
