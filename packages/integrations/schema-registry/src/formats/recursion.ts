import { Cycle } from './mismatch';
import type { Write } from './slab';

/** Few values are nested more deeply, so only from here on is a cycle sought. */
const USUAL_DEPTH = 16;

/**
 * Makes each type's writer once, and lets a type contain itself. A value that contains itself is refused early,
 * because it could fill the memory before it overflows the stack.
 */
export function recursive<T>(make: (type: T) => Write): (type: T) => Write {
  const known = new Map<T, Write>();
  return (type) => {
    if (known.has(type)) return known.get(type) as Write;
    const around: unknown[] = [];
    known.set(type, (value, slab, at) => {
      if (around.length >= USUAL_DEPTH && around.includes(value)) throw new Cycle();
      around.push(value);
      try {
        return write(value, slab, at);
      } finally {
        around.pop();
      }
    });
    const write = make(type);
    known.set(type, write);
    return write;
  };
}
