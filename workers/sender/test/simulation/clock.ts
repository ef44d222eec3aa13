/** Virtual time. Events that are due together run in the order in which they were set. */
export class Clock {
  nowMs = 0;
  /** Latest first. */
  #events = [];

  get isIdle() {
    return this.#events.length === 0;
  }

  after(delayMs, action) {
    this.at(this.nowMs + delayMs, action);
  }

  at(timeMs, action) {
    const atMs = Math.max(timeMs, this.nowMs);
    const events = this.#events;
    let index = events.length;
    for (; index > 0 && events[index - 1].atMs <= atMs; index--) events[index] = events[index - 1];
    events[index] = { atMs, action };
  }

  step() {
    const { atMs, action } = this.#events.pop();
    this.nowMs = atMs;
    action();
  }
}
