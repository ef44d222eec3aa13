import { spawn } from 'node:child_process';
import { closeSync, existsSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const START_TIMEOUT_MS = 170_000;

export const FAST_START = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
];
/** What Kafka's own start script passes. */
export const FULL_SPEED = [
  '-XX:+UseG1GC',
  '-XX:MaxGCPauseMillis=20',
  '-XX:InitiatingHeapOccupancyPercent=35',
  '-XX:MaxInlineLevel=15',
];

/**
 * Runs a shell command when this process ends, however it ends: the shell waits for its input to close.
 * Returns a function that cancels it.
 */
export function afterThisProcess(command, argument) {
  const watchdog = spawn('sh', ['-c', `read -r _; ${command}`, 'watchdog', argument], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watchdog.unref();
  watchdog.stdin.unref();
  return () => watchdog.kill('SIGKILL');
}

/** False where there is no /proc to tell. */
function hasRunningThread(pid) {
  const tasks = `/proc/${pid}/task`;
  const isRunning = (thread) => {
    try {
      return !/\) [TZX] /.test(readFileSync(`${tasks}/${thread}/stat`, 'utf8'));
    } catch {
      return false; // It has just ended.
    }
  };
  return existsSync(tasks) && readdirSync(tasks).some(isRunning);
}

/** Starts a JVM that cannot outlive this process. `ready` resolves to what follows its word "ready". */
export function startJvm({ classPath, flags, main, args, logFile }) {
  const log = openSync(logFile, 'a');
  const logging = [
    '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn',
    '-Dorg.slf4j.simpleLogger.showDateTime=true',
  ];
  // The codecs unpack their libraries there, and a JVM that is killed leaves them.
  const temporary = `-Djava.io.tmpdir=${dirname(logFile)}`;
  const child = spawn('java', [...logging, temporary, ...flags, main, ...args], {
    stdio: ['ignore', 'pipe', log],
    // Java decodes its arguments by the locale, and some passwords are not ASCII.
    env: { ...process.env, CLASSPATH: classPath, LC_ALL: 'C.UTF-8' },
  });
  closeSync(log);
  const logEnd = () => readFileSync(logFile, 'utf8').slice(-4000);
  const cancelWatchdog = afterThisProcess('kill -9 "$1"', String(child.pid));
  const exited = new Promise((resolve) => child.once('exit', resolve).once('error', resolve));
  const timer = setTimeout(() => child.kill('SIGKILL'), START_TIMEOUT_MS);
  const ready = new Promise((resolve, reject) => {
    createInterface(child.stdout).on('line', (line) => line.startsWith('ready') && resolve(line.slice(6)));
    exited.then(() => {
      cancelWatchdog();
      reject(new Error(`Kafka's ${main} did not start:\n${logEnd()}`));
    });
  }).finally(() => clearTimeout(timer));

  return {
    pid: child.pid,
    ready,
    logEnd,
    /** The signal goes to one thread. Until that one gets a core, the others go on serving requests. */
    async pause() {
      child.kill('SIGSTOP');
      while (hasRunningThread(child.pid)) await sleep(1);
    },
    resume: () => void child.kill('SIGCONT'),
    async end(signal) {
      child.kill(signal);
      child.kill('SIGCONT');
      await exited;
    },
  };
}
