import { definitions as producerMetrics, type Sample } from '../../../integrations/prometheus/src/metrics';
import type { InputState, InputTotals, Run } from '../run';
import type { Activity } from './health';

type Metric = [name: string, help: string, reading: number | Sample[]];

function shipperMetrics(run: Run, inputs: number, isHealthy: boolean): Metric[] {
  const states = Array.from({ length: inputs }, (_, index) => run.inputState(index));
  const byInput = (read: (index: number) => number) =>
    states.map((_, index): Sample => [{ input: `${index + 1}` }, read(index)]);
  const total = (name: keyof InputTotals) => byInput((index) => run.totalsOf(index)[name]);
  const state = (name: keyof InputState, unit = 1) => byInput((index) => states[index][name] / unit);
  return [
    ['lines_total', 'Lines dealt with, blank and bad ones included.', total('lines')],
    ['bytes_total', 'Unpacked text in those lines.', total('bytes')],
    ['records_total', 'Records made from the lines.', total('records')],
    ['bad_lines_total', 'Lines that were reported and not sent.', total('badLines')],
    ['unparsed_lines_total', 'Lines that did not parse, and were sent as text.', total('unparsedLines')],
    ['blank_lines_total', 'Blank lines, which are skipped.', total('blankLines')],
    ['dropped_lines_total', 'Lines that a rule or a transform dropped.', total('droppedLines')],
    ['failed_files_total', 'Files that could not be read.', total('failedFiles')],
    [
      'abandoned_bytes_total',
      'Unshipped bytes of deleted files that were given up.',
      total('abandonedBytes'),
    ],
    ['lag_bytes', 'Text that is in the files and not acknowledged.', state('lagBytes')],
    ['lag_seconds', 'Age of the oldest such text.', state('lagMs', 1000)],
    ['followed_files', 'Files that are followed.', state('followedFiles')],
    ['open_files', 'Those of them that are open.', state('openFiles')],
    ['held_files', 'Deleted files that stay open until their lines are shipped.', state('heldFiles')],
    ['held_bytes', 'Disk space that those files take.', state('heldBytes')],
    ['healthy', '1 while /healthz succeeds.', Number(isHealthy)],
  ];
}

function render([name, help, reading]: Metric): string {
  const samples: Sample[] = typeof reading === 'number' ? [[{}, reading]] : reading;
  const lines = samples.map(([labels, value]) => {
    const pairs = Object.entries(labels).map(
      ([label, text]) => `${label}="${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`,
    );
    return `${name}${pairs.length > 0 ? `{${pairs.join(',')}}` : ''} ${value}\n`;
  });
  return `# HELP ${name} ${help}\n# TYPE ${name} ${name.endsWith('_total') ? 'counter' : 'gauge'}\n${lines.join('')}`;
}

/** The page for Prometheus. The producer's figures have the names that `millrace/prometheus` gives them. */
export function metricsText(run: Run, { stats, counts = [] }: Activity, isHealthy: boolean): string {
  const metrics: Metric[] = [
    ...shipperMetrics(run, counts.length, isHealthy).map(
      ([name, ...rest]): Metric => [`millrace_shipper_${name}`, ...rest],
    ),
    ...(stats ? producerMetrics.map(({ name, help, read }): Metric => [name, help, read(stats)]) : []),
    ['process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()],
    [
      'process_cpu_seconds_total',
      'User and system time.',
      Object.values(process.cpuUsage()).reduce((a, b) => a + b) / 1e6,
    ],
  ];
  return metrics.map(render).join('');
}
