import { type InputPlan, journalOverlap, type Plan } from '@millrace/shipper';
import { UsageError } from '../command';
import { makeInputPlan } from '../produce/input-plan';
import { surroundingsOf, wholePlan } from '../produce/plan';
import type { Section, Settings } from './settings';

/** Kubernetes kills a pod 30 s after SIGTERM. */
const STOP_TIMEOUT_MS = 25_000;

export async function makeAgentPlan(
  { top, inputs }: Settings,
  warn: (message: string) => void,
  /** A check refuses an input with no usable path. A run names it, and goes on with the others. */
  { isCheck = false, shipsRejects = false } = {},
): Promise<Plan> {
  const given = {
    ...top.given,
    follow: !shipsRejects,
    'stop-timeout-ms': top.given['stop-timeout-ms'] ?? STOP_TIMEOUT_MS,
  };
  const surroundings = await within(top, () =>
    surroundingsOf(
      given,
      inputs.map((input) => input.given),
      warn,
    ),
  );
  surroundings.hasOtherInputs = inputs.length > 1 && !isCheck;
  const plans: InputPlan[] = [];
  for (const input of inputs) {
    const own = { ...input.given, 'on-error': input.given['on-error'] ?? 'skip' };
    const plan = await within(input, () => makeInputPlan(own, input.paths, surroundings));
    plan.recipe.keepsLines = input.given['on-error'] === undefined;
    if (input.journal && plan.recipe.rules) plan.recipe.rules.hasByteArrays = true;
    plans.push({ ...plan, journal: input.journal });
  }
  for (const [index, input] of inputs.entries()) {
    const overlap = journalOverlap(plans, index);
    if (overlap) throw new UsageError(`${input.placeOf('journal')}: ${overlap}`);
  }
  const plan = await within(top, () => wholePlan(given, surroundings.options, plans));
  plan.savesNothing = given['dry-run'];
  if (!given.checkpoint && !given['dry-run']) {
    warn(
      'There is no checkpoint, so a restart cannot go on where this run ends. Add one, as in "checkpoint: agent.checkpoint".',
    );
  }
  return shipsRejects ? { ...plan, shipsRejects, metrics: undefined } : plan;
}

/** The checks are those of `millrace produce`. This makes their errors speak of keys and lines instead of flags. */
async function within<T>(section: Section, check: () => T | Promise<T>): Promise<T> {
  try {
    return await check();
  } catch (error) {
    const { code, message: text } = error as Error & { code?: string };
    if (!(error instanceof UsageError) && code !== 'INVALID_TOPIC') throw error;
    const key = code ? 'topic' : /^(?:-\w \()?--([a-z-]+)/.exec(text)?.[1];
    const message = text.replace(/-\w \(--([a-z-]+)\) [A-Z]+|(?<=^|\s)--([a-z][a-z-]+)/g, '"$1$2"');
    throw new UsageError(`${section.placeOf(key)}: ${message}`);
  }
}
