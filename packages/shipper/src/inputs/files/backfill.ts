import { resolve } from 'node:path';
import { InputError } from '../../text/blocks';
import { decode } from '../../text/decode';
import type { FeedResult } from '../feeder';
import type { Reading } from '../reading';
import { openStream, streamBlocks } from '../stream';
import type { Context } from './context';
import { Copies } from './copies';
import { ListMap } from './file-index';
import { readingOf } from './file-reading';
import { type Found, Listings, statOf } from './folder';
import { Identifier } from './identify';
import { directoryAdvice, isStream, type NamedPath, NOT_A_FILE } from './operands';
import { livePathOf } from './rotated-names';
import type { TrackedFile } from './tracked-file';
import type { Tracker } from './tracker';

type Generation = Found & { named: NamedPath };

/** Ships each file or stream once, to its end, in the order given. */
export class Backfill {
  private readonly copies: Copies;
  private readonly identifier: Identifier;
  private readonly paths: NamedPath[];
  private byLog?: ListMap<Generation>;
  private readonly shippedEarly = new Set<NamedPath>();
  private doneBytes = 0;
  private current?: Reading;

  constructor(
    private readonly context: Context,
    private readonly tracker: Tracker,
  ) {
    const { input, run, plan } = context;
    this.copies = new Copies(context, tracker);
    this.identifier = new Identifier(context, tracker, this.copies);
    this.paths = input.operands.paths((name, error) => void this.unreadable(name, error));
    if (input.operands.streams.length === 0) {
      run.reading.total = this.paths.reduce((sum, { name }) => sum + Number(statOf(name)?.size ?? 0), 0);
      run.reading.bytes = () => this.doneBytes + (this.current?.stored?.file.position ?? 0);
    }
    if (plan.checkpoint) tracker.recover(this.paths.map(({ name }) => resolve(name)));
  }

  /** Resolves to false if the run stopped before the end. */
  async read(): Promise<boolean> {
    const { run } = this.context;
    const saved = [...this.tracker.files.all];
    const listings = new Listings();
    for (const tracked of saved) if (tracked.loss) await this.findCopy(tracked, listings);
    this.copies.warnOfUnmatched(listings);
    for (const tracked of saved) if (tracked.loss) this.copies.giveUp(tracked);
    // What the last run left unfinished comes before what it had not begun.
    for (const tracked of this.tracker.files.all)
      if (!(await this.shipEarlierThan(tracked)) || !(await this.shipFile(tracked))) return false;
    for (const path of this.paths)
      if (run.isStopped || !(this.shippedEarly.has(path) || (await this.shipPath(path)))) return false;
    return true;
  }

  /** A follower can find a file before the generation that was just rotated from it, and end before it reads either. */
  private async shipEarlierThan(tracked: TrackedFile): Promise<boolean> {
    const { position, names, isBehind } = tracked;
    if (!isBehind || position.appended.offset > 0) return true;
    const seenNs = BigInt(position.seenNs);
    for (const { named, path, stats } of this.generationsOf(position.path)) {
      if (names.includes(path)) break;
      if (stats.mtimeNs > seenNs || this.shippedEarly.has(named)) continue;
      this.shippedEarly.add(named);
      const known = this.tracker.files.withIdentity(stats, path);
      if (!(await (known?.isBehind ? this.shipFile(known) : this.shipPath(named)))) return false;
    }
    return true;
  }

  /** The given files that rotation may have made from the same log, in their order. Each is looked at only once. */
  private generationsOf(logPath: string): Generation[] {
    if (!this.byLog) {
      this.byLog = new ListMap();
      for (const named of this.paths) {
        const path = resolve(named.name);
        const stats = statOf(path);
        if (stats?.isFile()) this.byLog.add(livePathOf(path), { named, path, stats });
      }
    }
    return this.byLog.get(livePathOf(logPath)) ?? [];
  }

  private async shipPath({ name, isMatch }: NamedPath): Promise<boolean> {
    const { run } = this.context;
    let tracked: TrackedFile | undefined;
    try {
      if (!isStream(name)) tracked = await this.track({ name, isMatch });
      else if (!isMatch) return await this.shipStream(name);
      else run.warn(`${name}: ${NOT_A_FILE}`);
    } catch (error) {
      if (run.isStopped) return false;
      await this.unreadable(name, error);
    }
    return !tracked || this.shipFile(tracked);
  }

  /** Undefined if the file has been dealt with. */
  private async track({ name, isMatch }: NamedPath): Promise<TrackedFile | undefined> {
    const { plan, run, covers } = this.context;
    const path = resolve(name);
    const stats = statOf(name);
    if (stats?.isDirectory()) throw new InputError(`it ${directoryAdvice(name)}`);
    if (!covers(path)) return undefined;
    const known = stats && this.tracker.files.withIdentity(stats, path);
    if (known) {
      const isLink = known.position.path !== path;
      if (plan.keepsPositions || (isLink && isMatch)) {
        if (!known.wasRead) this.doneBytes += Number(stats.size);
        return undefined;
      }
      if (isLink) run.warn(`${name} is the same file as ${known.name}, so its lines are sent twice.`);
      this.tracker.forget(known);
    }
    const verdict = await this.identifier.identify(path, true);
    if (typeof verdict === 'string')
      throw new InputError('it was rotated while it was being opened. Run again to ship it.');
    return verdict;
  }

  private async shipStream(path: string): Promise<boolean> {
    const { run, input: plan, feeder } = this.context;
    const text = decode(streamBlocks(openStream(path), run.stopped), plan.encoding);
    const input = feeder.open(path === '-' ? 'stdin' : path, this.tracker.nextIndex(), () => text);
    run.count(this.context.index, 'files');
    let result = await this.pump(input);
    while (result === 'paused' && !run.isStopped) result = await this.pump(input);
    if (result === 'paused') {
      // The signal may have come just after the stream's last pause.
      await this.pump(input);
      await feeder.release(input);
    }
    return result !== 'paused';
  }

  private async shipFile(tracked: TrackedFile): Promise<boolean> {
    const { run, feeder } = this.context;
    if (tracked.isBehind && !tracked.isFinished) run.count(this.context.index, 'files');
    while (tracked.isBehind && !tracked.isFinished) {
      const startOffset = tracked.position.appended.offset;
      const { input, result } = await this.readFile(tracked);
      if (result === 'paused') return false;
      if (result !== 'changed') break;
      await feeder.pipeline.drained();
      tracked.wasRead ||= !!input && input.readOffset > startOffset;
      if (!tracked.loss) this.tracker.lose(tracked, 'truncated');
      await this.findCopy(tracked, new Listings());
      if (!tracked.loss) continue;
      if (tracked.wasRead) {
        this.tracker.forget(tracked);
        const message = 'it was truncated while it was being read, and no copy of it was found.';
        await this.unreadable(tracked.name, new InputError(message));
      } else this.copies.giveUp(tracked);
    }
    this.tracker.close(tracked);
    tracked.catchUp();
    return true;
  }

  private async readFile(tracked: TrackedFile): Promise<{ input?: Reading; result: FeedResult }> {
    let input: Reading | undefined;
    try {
      const file = this.tracker.open(tracked);
      input = file && readingOf(this.context, this.tracker.files, tracked, file);
    } catch (error) {
      await this.unreadable(tracked.name, error);
      return { result: error as Error };
    }
    if (!input) return { result: 'changed' };
    this.current = input;
    tracked.users++;
    const result = await this.pump(input);
    tracked.users--;
    this.current = undefined;
    if (result !== 'changed') {
      tracked.wasRead = true;
      this.doneBytes += input.stored?.file.position ?? 0;
    }
    return { input, result };
  }

  /** Reads until the input pauses or ends. A run that stops pauses it. */
  private async pump(input: Reading): Promise<FeedResult> {
    const { run, feeder, plan } = this.context;
    const goesOn = () => !feeder.hasStopped(input);
    const result = goesOn() ? await feeder.feed(input, goesOn) : 'more';
    if (result instanceof Error) await this.unreadable(input.name, result);
    else if (result === 'ended') {
      await feeder.end(input);
      void feeder.pipeline.after(input.noteEnd());
    } else if (result === 'paused' && plan.follow) {
      const nowMs = run.clock.now();
      if (nowMs >= (input.chunker.releaseAtMs ?? Infinity)) await feeder.release(input, nowMs);
    }
    return result === 'more' ? 'paused' : result;
  }

  private async findCopy(lost: TrackedFile, listings: Listings): Promise<void> {
    for (let current = listings; !(await this.copies.search(lost, current)); ) current = new Listings();
  }

  /** Reported in its place among the lines. */
  private unreadable(name: string, error: unknown): Promise<void> {
    const { run, feeder, plan, input } = this.context;
    const message = `${name}: ${(error as Error).message}`;
    return feeder.pipeline.after(() => {
      run.count(this.context.index, 'failedFiles');
      if (input.recipe.skipBadLines || plan.follow) run.warn(message);
      else run.fail(message);
    });
  }
}
