import { crc32cOfParts } from '@millrace/protocol';
import { Gauge } from '@millrace/shared-memory';
import { SpoolLog } from '@millrace/spool';
import { finish, memoryDisk } from '../../../../../packages/spool/test/memory-disk';
import { Program } from '../program';

const PROBE_PAUSE_MS = 500;
/** A handler that hangs holds up one probe for half a minute, so time alone does not show a failure to recover. */
const MIN_PROBES = 20;

const partitionOf = ({ core }, { topic, index }) => core.metadata.topic(topic.name).partitions[index];
const queueOf = (world, log) => partitionOf(world, log)?.queue ?? [];

/** Ways in which a process with a spool ends, and faults of its disk. */
export const SPOOL_INCIDENTS = {
  'process killed': (service) => service.restart(),
  'started beside the process before'(service) {
    const { clock, dice, disk } = service.world;
    disk.lockedUntilMs = clock.nowMs + dice.spread(500);
    service.restart();
  },
  'wall clock stepped'({ world }) {
    world.wallClockErrorMs = world.dice.pick([-1, 1]) * 600_000;
  },
  'power cut'(service) {
    service.world.disk.cutPower();
    service.hasLostPower = true;
    service.restart();
  },
  'closed and started again': ({ world }) => world.application.close(world.dice.pick([0, 20, 500])),
  'disk filled by others'({ world }) {
    const { clock, dice, disk, plan } = world;
    disk.foreignBytes = plan.diskBytes - disk.usedBytes - dice.pick([0, 100, 2000]);
    clock.at(Math.min(plan.stormMs, clock.nowMs + dice.spread(plan.stormMs)), () => {
      disk.foreignBytes = 0;
    });
  },
  'broker restarted with replies on their way'({ world }) {
    for (const { links } of world.cluster.brokers) for (const link of [...links]) link.cut();
    const hasRenumbered = (log) =>
      partitionOf(world, log)?.epoch > 0 &&
      queueOf(world, log).some(({ inFlight, isCountedAsRepeat }) => inFlight && isCountedAsRepeat);
    if (world.cluster.liveLogs.some(hasRenumbered))
      world.count('renumbered batch in doubt at a restart of its broker');
    // Kafka's snapshot of a producer holds only its last batch.
    for (const { producers } of world.cluster.logs)
      for (const state of producers.values()) state.batches = state.batches.slice(-1);
  },
  'byte flipped'(service) {
    if (!service.world.plan.isHarsh || !service.world.disk.flipByte()) return;
    service.flippedBytes++;
    if (service.world.dice.chance(0.5)) service.restart();
  },
};

/** A program that writes and persists through the storm, is restarted again and again, and then drains its spool. */
export class Service {
  possibleDuplicates = 0;
  flippedBytes = 0;
  hasLostPower = false;

  constructor(world) {
    this.world = world;
    const { clock, dice, plan } = world;
    for (const name of plan.spoolIncidents) {
      clock.at(dice.next() * plan.stormMs, () => {
        // A fault does most harm while the disk or a broker is at work.
        this.#start(this.program.burst());
        clock.after(dice.next() * (8 * plan.diskMs + 8 * plan.latencyMs), () => {
          if (clock.nowMs >= plan.stormMs) return;
          world.count(name);
          world.trace?.(`incident: ${name}`);
          SPOOL_INCIDENTS[name](this);
        });
      });
    }
    this.#begin();
  }

  /** A new process may send a record again, or report it again, so each process has its own outcomes. */
  restart() {
    const { world } = this;
    this.endProcess();
    if (world.core.metadata.clusterId && world.cluster.liveLogs.some((log) => this.#isInDoubt(log)))
      world.count('restart with a batch in doubt');
    for (const record of world.application.records) {
      if (record.outcome) record.outcomes.push(record.outcome);
      record.isPersisted ||= record.outcome?.error?.code === 'SPOOLED';
      record.outcome = null;
    }
    const stored = finish(
      SpoolLog.open(
        memoryDisk(new Map([...world.disk.files].map(([name, { cached }]) => [name, cached]))),
        crc32cOfParts,
        Infinity,
      ),
    );
    if (stored.recovery.hasLostProgress && !stored.state.isEmpty)
      world.count('all snapshots damaged or removed');
    const isMoving = ({ refusal }) => refusal?.includes('is gone');
    if (
      stored.state
        .snapshot()
        .topics.some(({ partitions }) => partitions.some(({ batches }) => batches.some(isMoving)))
    )
      world.count('gone partition restarted with records half moved');
    world.restart();
    this.#begin();
  }

  endProcess() {
    this.possibleDuplicates += this.world.arena.gauge(Gauge.possibleDuplicates);
  }

  #isInDoubt(log) {
    return queueOf(this.world, log).some(({ inFlight, doubt }) => inFlight || doubt);
  }

  #begin() {
    this.program = new Program(this.world);
    this.program.start(this.#serve());
  }

  #start(steps) {
    if (this.world.application.isRunning) new Program(this.world).start(steps);
  }

  *#serve() {
    const { application, clock, dice, plan } = this.world;
    const { program } = this;
    while (clock.nowMs < plan.stormMs && application.isRunning) {
      yield* program.burst();
      if (dice.chance(0.7)) yield* this.#persist();
      yield* program.pause(dice.next() * dice.pick([5, (4 * plan.stormMs) / plan.burstCount]));
    }
    yield* this.#persist();
    yield* program.flush();
    const deadlineMs = clock.nowMs + plan.recoveryMs;
    for (let probes = 1; application.isRunning && !(yield* program.probe()); probes++) {
      this.world.require(
        clock.nowMs < deadlineMs || probes < MIN_PROBES,
        'The producer did not recover after the faults ended',
      );
      yield* program.pause(PROBE_PAUSE_MS);
    }
    if (application.isRunning) return;
    while (!this.world.hasExited) yield* program.pause(5);
    yield* program.pause(1);
    this.#checkClose();
    this.restart();
  }

  *#persist() {
    const covered = this.world.application.records.filter(({ thread }) => !thread.isGone);
    const { failure } = yield* this.program.ask({ kind: 'persist' });
    if (!failure) for (const record of covered) record.isPersisted = true;
  }

  /** A close leaves every record in the spool, or tells of it. */
  #checkClose() {
    for (const record of this.world.application.records) {
      if (record.thread.isGone || record.outcome) continue;
      this.world.require(!record.hasTicket || record.thread.isDead, `Record ${record.id} has no outcome`);
      record.isPersisted = true;
    }
  }
}
