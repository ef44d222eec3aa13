import { type Arena, Control } from '@millrace/shared-memory';

/** Makes a transaction's commit fail. The word only rises, so a late failure cannot hide a newer transaction's. */
export function spoil({ words }: Arena, gate: number): void {
  for (let seen = Atomics.load(words, Control.spoiledGate); seen < gate; ) {
    seen = Atomics.compareExchange(words, Control.spoiledGate, seen, gate);
  }
}
