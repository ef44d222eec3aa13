export enum logLevel {
  NOTHING = 0,
  ERROR = 1,
  WARN = 2,
  INFO = 4,
  DEBUG = 5,
}

export interface LoggerEntryContent {
  timestamp: string;
  message: string;
  // biome-ignore lint/suspicious/noExplicitAny: programs written for KafkaJS read any field untyped
  [field: string]: any;
}

export interface LogEntry {
  namespace: string;
  level: logLevel;
  label: string;
  log: LoggerEntryContent;
}

export type logCreator = (level: logLevel) => (entry: LogEntry) => void;

type Log = (message: string, extra?: object) => void;

export interface Logger {
  error: Log;
  warn: Log;
  info: Log;
  debug: Log;
  namespace(namespace: string, level?: logLevel): Logger;
  setLogLevel(level: logLevel): void;
}

const CONSOLE_METHODS = { ERROR: 'error', WARN: 'warn', INFO: 'info', DEBUG: 'log' } as const;
type Label = keyof typeof CONSOLE_METHODS;

function logToConsole({ namespace, label, log }: LogEntry): void {
  const message = namespace ? `[${namespace}] ${log.message}` : log.message;
  console[CONSOLE_METHODS[label as Label]](JSON.stringify({ level: label, ...log, message }));
}

function levelFromEnvironment(): logLevel | undefined {
  const level = logLevel[process.env.KAFKAJS_LOG_LEVEL?.toUpperCase() as Label];
  return typeof level === 'number' ? level : undefined;
}

export function createLogger(level = logLevel.INFO, creator: logCreator = () => logToConsole): Logger {
  let sharedLevel = levelFromEnvironment() ?? level;
  const write = creator(sharedLevel);

  function loggerFor(namespace: string, ownLevel?: logLevel): Logger {
    const method =
      (label: Label): Log =>
      (message, extra) => {
        if (logLevel[label] > (ownLevel ?? sharedLevel)) return;
        const log = { timestamp: new Date().toISOString(), logger: 'kafkajs', message, ...extra };
        write({ namespace, level: logLevel[label], label, log });
      };
    return {
      error: method('ERROR'),
      warn: method('WARN'),
      info: method('INFO'),
      debug: method('DEBUG'),
      namespace: (name, level) => loggerFor(name, levelFromEnvironment() ?? level),
      setLogLevel(level) {
        sharedLevel = level;
      },
    };
  }
  return loggerFor('');
}
