import { mismatch, mustBe, type Path } from '../errors';

/** Thrown where a value does not fit. Each value around it adds its own step to the front of the path. */
export class Misfit {
  constructor(
    readonly problem: string,
    readonly path: Path = [],
  ) {}
}

export function refuse(expected: string, value: unknown): never {
  throw new Misfit(mustBe(expected, value));
}

/** Returns `thrown`, which came from the field, item or entry that `step` names. */
export function within(step: string | number, thrown: unknown): unknown {
  if (thrown instanceof Misfit) thrown.path.unshift(step);
  return thrown;
}

/** Returns the error that the serializer of schema `id` throws for `thrown`. */
export const toError = (thrown: unknown, id: number): unknown =>
  thrown instanceof Misfit ? mismatch(id, thrown.path, thrown.problem) : thrown;
