import { printable } from '../terminal';

/** `warn` is worth knowing, but stops no record. */
export type Verdict = 'ok' | 'warn' | 'FAIL';

export interface Finding {
  verdict: Verdict;
  step: string;
  detail: string;
}

export interface Section {
  heading: string;
  findings: Finding[];
}

export const ok = (step: string, detail: string): Finding => ({ verdict: 'ok', step, detail });
export const caution = (step: string, detail: string): Finding => ({ verdict: 'warn', step, detail });
export const fault = (step: string, detail: string): Finding => ({ verdict: 'FAIL', step, detail });

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** Names and messages come from brokers and certificates, so every line is made printable. */
export function formatSection({ heading, findings }: Section): string {
  const rows = findings.map(
    ({ verdict, step, detail }) => `  ${verdict.padEnd(4)}  ${step.padEnd(12)}  ${detail}`,
  );
  return `${[heading, ...rows].map(printable).join('\n')}\n`;
}

export function countFaults(sections: readonly Section[]): number {
  return sections.flatMap(({ findings }) => findings).filter(({ verdict }) => verdict === 'FAIL').length;
}
