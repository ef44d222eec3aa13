import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { type ClientName, clients } from '../clients/clients';
import { parseField } from '../clients/protocol';
import { otherCheckout } from '../lib/against';
import { chosen, positiveInteger } from '../lib/arguments';
import { scratchDirectory } from '../lib/paths';
import type { Plan } from './measure';
import { type Entrant, rows } from './rows';
import { tables } from './tables';

/** What the flags of the `producers` command ask for. */
export interface Request {
  rows: string[];
  tables: string[];
  entrantsOf(row: string): Entrant[];
  /** Takes what to use where no flag says otherwise. */
  planWith(runs: number, ms: number): Plan;
  /** Every entrant runs, with its usual options. */
  isWhole: boolean;
  publish: boolean;
  against?: string;
}

const text = { type: 'string' } as const;
const FLAGS = {
  tables: text,
  rows: text,
  clients: text,
  only: text,
  runs: text,
  ms: text,
  logs: text,
  against: text,
  set: { type: 'string', multiple: true },
  'cpu-prof': { type: 'boolean' },
  publish: { type: 'boolean' },
} as const;

export function parseRequest(args: string[]): Request {
  const { values } = parseArgs({ args, options: FLAGS });
  const against = otherCheckout(values);
  const isWhole = !(
    values.rows ??
    values.clients ??
    values.only ??
    values.set ??
    values['cpu-prof'] ??
    against
  );
  if (values.publish && !isWhole) {
    throw new Error(
      'A published table is whole: use --tables, and drop --rows, --clients, --only, --set and --cpu-prof.',
    );
  }
  const rowNames = values.rows ? chosen('rows', values.rows, Object.keys(rows)) : [];
  const tableNames =
    values.rows && !values.tables ? [] : chosen('tables', values.tables, Object.keys(tables));
  const entrants = [...rowNames, ...tableNames.flatMap((name) => tables[name].rows)].flatMap(
    (row) => rows[row].entrants,
  );
  const takesLogs = ({ workload }: Entrant): boolean => workload.data === 'logLines';
  if (values.publish && !values.logs && entrants.some(takesLogs)) {
    throw new Error('Published compression figures are from real logs: name their folder with --logs.');
  }
  const names = chosen(
    'clients',
    values.clients,
    against ? ['millrace'] : (Object.keys(clients) as ClientName[]),
  );
  const ids = chosen('only', values.only, [...new Set(entrants.map(({ id }) => id))]);
  const data = values.logs && { folder: resolve(process.env.INIT_CWD ?? '', values.logs) };
  const options = (values.set ?? []).map(parseField).map(([name, value]) => [`option.${name}`, value]);
  return {
    rows: rowNames,
    tables: tableNames,
    entrantsOf: (row) =>
      rows[row].entrants
        .filter(({ id, client }) => ids.includes(id) && names.includes(client))
        .map((entrant) =>
          data && takesLogs(entrant) ? { ...entrant, workload: { ...entrant.workload, data } } : entrant,
        ),
    planWith: (runs, ms) => ({
      runs: positiveInteger('runs', values.runs ?? `${runs}`),
      ms: positiveInteger('ms', values.ms ?? `${ms}`),
      settings: Object.fromEntries(options),
      profiles: values['cpu-prof'] ? join(scratchDirectory, 'profiles/producers') : undefined,
    }),
    isWhole,
    publish: values.publish ?? false,
    against,
  };
}
