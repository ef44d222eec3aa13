interface Command {
  summary: string;
  /** `run` starts on Node 24, with the arguments that follow the command's name. */
  load(): Promise<{ run(args: string[]): Promise<void> }>;
}

export const commands: Record<string, Command> = {
  setup: { summary: 'fetch and build every peer ahead of time', load: () => import('./setup') },
};
