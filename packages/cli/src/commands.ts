import type { Command } from './command';

interface Entry {
  summary: string;
  load(): Promise<{ command: Command }>;
}

export const commands: Record<string, Entry> = {
  // One line a command, in the order of the help.
};
