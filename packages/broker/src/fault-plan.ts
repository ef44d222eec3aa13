interface Trigger {
  topic?: string;
  partition?: number;
  times: number;
}

/** Faults that wait for their turn. Each fires `times` times, and the earliest match goes first. */
class Pending<Effect> {
  private faults: (Trigger & Effect)[] = [];

  add(fault: Trigger & Effect): void {
    this.faults.push(fault);
  }

  take(topics: readonly (string | undefined)[], partition?: number): Effect | undefined {
    const fault = this.faults.find(
      (candidate) =>
        (candidate.topic === undefined || topics.includes(candidate.topic)) &&
        (candidate.partition === undefined || candidate.partition === partition),
    );
    if (fault && --fault.times === 0) this.faults.splice(this.faults.indexOf(fault), 1);
    return fault;
  }

  clear(): void {
    this.faults = [];
  }
}

/** What is to go wrong with the Produce requests to come. */
export class FaultPlan {
  readonly failures = new Pending<{ errorCode: number; afterAppend: boolean }>();
  readonly lostReplies = new Pending<{ silently: boolean }>();
  throttleMs = 0;

  clear(): void {
    this.failures.clear();
    this.lostReplies.clear();
    this.throttleMs = 0;
  }
}
