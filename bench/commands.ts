interface Command {
  summary: string;
  /** `run` starts on Node 24, with the arguments that follow the command's name. */
  load(): Promise<{ run(args: string[]): Promise<void> }>;
}

export const commands: Record<string, Command> = {
  producers: { summary: 'millrace beside other Kafka producers', load: () => import('./producers') },
  sweep: { summary: "find each peer's best settings", load: () => import('./producers/sweep') },
  setup: { summary: 'fetch and build every peer ahead of time', load: () => import('./setup') },
};
