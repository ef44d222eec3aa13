import { registryError } from './errors';

/** A rule of one of Confluent's data contracts. */
interface Rule {
  name?: string;
  kind?: 'TRANSFORM' | 'CONDITION';
  mode?: string;
  type?: string;
  disabled?: boolean;
}

/** Its migration rules are left out, because only consumers run them. */
export interface RuleSet {
  domainRules?: Rule[] | null;
  encodingRules?: Rule[] | null;
  /** Whether clients, gateways or servers run the rules. */
  enableAt?: string | null;
}

const listed = (rules: Rule[]) =>
  rules.map(({ name, type }) => `${JSON.stringify(name)} (${type})`).join(', ');

/** millrace runs no rules. It refuses a schema whose producers must change data, and warns of the other rules. */
export function checkRules(id: number, ruleSet: RuleSet | null | undefined): void {
  if (!ruleSet || ['GATEWAY', 'SERVER', 'NONE'].includes(ruleSet.enableAt ?? '')) return;
  const rules = [...(ruleSet.domainRules ?? []), ...(ruleSet.encodingRules ?? [])].filter(
    ({ mode, disabled }) => !disabled && mode !== 'READ',
  );
  const changing = rules.filter(({ kind }) => kind !== 'CONDITION');
  if (changing.length > 0) {
    throw registryError(
      'INVALID_SCHEMA',
      `Schema ${id} has rules that change data, which millrace cannot apply: ${listed(changing)}. ` +
        'To write values as they are given, with no encryption, pass ignoreRules: true.',
    );
  }
  if (rules.length > 0) {
    process.emitWarning(
      `Schema ${id} has conditions that millrace does not check: ${listed(rules)}. ` +
        'Check them before you send, and pass ignoreRules: true.',
      { code: 'MILLRACE_RULES_NOT_CHECKED' },
    );
  }
}
