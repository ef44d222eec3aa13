import { Coordinator } from './coordinator';
import { FaultPlan } from './fault-plan';
import type { BrokerNode } from './node';
import type { Settings } from './settings';
import { Store } from './store';

/** What the nodes share. */
export class Cluster {
  readonly nodes: BrokerNode[] = [];
  readonly faultPlan = new FaultPlan();
  readonly store: Store;
  readonly coordinator: Coordinator;
  private readonly warnings = new Set<string>();

  constructor(readonly settings: Settings) {
    this.store = new Store(settings, (message) => this.warnOnce(message));
    this.coordinator = new Coordinator(this.store);
  }

  /** Each distinct message is remembered, so it must hold no text from a client, or memory would have no bound. */
  warnOnce(message: string): void {
    if (this.warnings.has(message)) return;
    this.warnings.add(message);
    process.emitWarning(message, 'MillraceBrokerWarning');
  }
}
