import { figure } from './format';

export interface Target {
  name: string;
  /** Not a number if something that it needs was not measured. */
  measured: number;
  atLeast?: number;
  atMost?: number;
  /** The default is a ratio. */
  unit?: string;
}

export const VERDICT_HEADER = ['Target', 'Needed', 'Measured', 'Verdict'];

export function verdictCells({ name, measured, atLeast, atMost, unit = '×' }: Target): string[] {
  const needed = atMost === undefined ? `at least ${atLeast}${unit}` : `at most ${atMost}${unit}`;
  if (Number.isNaN(measured)) return [name, needed, '', 'not measured'];
  const met = measured >= (atLeast ?? measured) && measured <= (atMost ?? measured);
  const roundsToBound = Number(figure(measured)) === (atMost ?? atLeast);
  const shown = !met && roundsToBound ? measured.toPrecision(5) : figure(measured);
  return [name, needed, `${shown}${unit}`, met ? 'met' : '**short**'];
}
