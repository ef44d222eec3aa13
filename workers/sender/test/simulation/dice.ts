/** The simulation's only source of chance, so that a seed decides a whole run. */
export class Dice {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2c1b3c6d) ^ 0x5bd1e995;
  }

  /** From 0 up to 1: a counter, scrambled by MurmurHash3's finalizer. */
  next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return probability > 0 && this.next() < probability;
  }

  /** A whole number, both ends included. */
  between(least, most) {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  /** From 1 up to `most`, with each order of magnitude as likely as the next. */
  spread(most) {
    return Math.ceil(most ** this.next());
  }

  pick(items) {
    return items[Math.floor(this.next() * items.length)];
  }
}
