import type { Stats } from 'millrace';
import { definitions as producerMetrics, type Sample } from '../../../integrations/prometheus/src/metrics';
import type { Run } from '../run';

type Metric = [name: string, help: string, reading: number | Sample[]];

function shipperMetrics(run: Run, isHealthy: boolean): Metric[] {
  const { totals } = run;
  const inputs = run.inputState();
  return [
    ['lines_total', 'Lines dealt with, blank and bad ones included.', totals.lines],
    ['bytes_total', 'Unpacked text in those lines.', totals.bytes],
    ['records_total', 'Records made from the lines.', totals.records],
    ['bad_lines_total', 'Lines that were reported and not sent.', totals.badLines],
    ['blank_lines_total', 'Blank lines, which are skipped.', totals.blankLines],
    ['dropped_lines_total', 'Lines that a transform dropped.', totals.droppedLines],
    ['failed_files_total', 'Files that could not be read.', totals.failedFiles],
    ['abandoned_bytes_total', 'Unshipped bytes of deleted files that were given up.', run.abandonedBytes],
    ['lag_bytes', 'Text that is in the files and not acknowledged.', inputs.lagBytes],
    ['lag_seconds', 'Age of the oldest such text.', inputs.lagMs / 1000],
    ['followed_files', 'Files that are followed.', inputs.followedFiles],
    ['open_files', 'Those of them that are open.', inputs.openFiles],
    ['held_files', 'Deleted files that stay open until their lines are shipped.', inputs.heldFiles],
    ['held_bytes', 'Disk space that those files take.', inputs.heldBytes],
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
export function metricsText(run: Run, stats: Stats | undefined, isHealthy: boolean): string {
  const metrics: Metric[] = [
    ...shipperMetrics(run, isHealthy).map(([name, ...rest]): Metric => [`millrace_shipper_${name}`, ...rest]),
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
