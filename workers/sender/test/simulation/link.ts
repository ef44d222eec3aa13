import { failure } from '@millrace/contract';
import { BROKER_APIS } from './broker-apis';
import { readProduceRequest } from './wire';

export const MAX_LATENESS_MS = 2000;
const MAX_CONNECT_MS = 10_000;

/** One connection. The broker serves its requests in order, and may do so even after the client has given up. */
export class SimulatedLink {
  #state = 'connecting';
  #isSilent = false;
  #isServing = false;
  #waiting = [];
  #unreleased = [];
  #unanswered = 0;
  #throttledUntilMs = 0;
  #lastReplyAtMs = 0;

  constructor(world, address, events) {
    const { clock, release, settings } = world;
    this.world = world;
    this.events = events;
    this.versions = release.versions;
    this.finalizedFeatures = release.finalizedFeatures;
    this.broker = world.cluster.resolve(address.host);
    clock.after(3 * world.latencyMs(), () => {
      if (this.#state !== 'connecting') return;
      if (this.broker.state === 'down' || world.weather.strikes('connection refused')) this.cut();
      else if (this.broker.state === 'up') this.#open();
      else clock.after(Math.min(MAX_CONNECT_MS, settings.requestTimeoutMs), () => this.cut());
    });
  }

  request(api, version, ...parts) {
    const { world } = this;
    const [body, handlers] = api.name === 'Produce' ? readProduceRequest(world, ...parts) : parts;
    world.trace?.(`${api.name} v${version} to ${this.broker.host}`);
    world.require(
      version >= api.minVersion && version <= this.versions.get(api.key),
      'A version is not spoken',
    );
    if (this.#state === 'closed') {
      world.clock.after(0, () => handlers.onReleased(false));
      return;
    }
    world.require(this.#state === 'ready', 'A request came before the connection was ready');
    world.require(world.clock.nowMs >= this.#throttledUntilMs, 'A throttle was ignored');
    world.require(!handlers.onResponse || ++this.#unanswered <= 5, 'More than 5 requests are in flight');
    if (api.name === 'Produce') this.#checkSize(body);
    if (this.#unanswered === 5) world.count('pipeline full');
    const sentAtMs = world.clock.nowMs;
    const request = { api, version, body, handlers, sentAtMs, arrivesAtMs: sentAtMs + world.latencyMs() };
    this.#waiting.push(request);
    this.#unreleased.push(request);
    // The system's buffer takes the bytes, unless it is full because the peer does not read.
    if (this.#unreleased.length === 1 && world.dice.chance(0.7))
      world.clock.after(0, () => this.#release(request));
    this.serve();
  }

  destroy() {
    if (this.#state !== 'closed') this.#close();
    this.events = null;
  }

  /** The connection ends, and the client hears of it. */
  cut() {
    if (this.#state === 'closed') return;
    const { world, broker } = this;
    world.trace?.(`connection to ${broker.host} cut`);
    this.#close();
    this.#toClient(() =>
      this.events?.onClose(failure('CONNECTION_FAILED', `${broker.host} hung up.`), false),
    );
  }

  /** Nothing gets through any more, and the client is not told. Without replies, only TCP would ever notice. */
  silence() {
    this.#isSilent = true;
    if (this.world.settings.acks === 0) this.world.clock.after(MAX_LATENESS_MS, () => this.cut());
  }

  serve() {
    if (this.#isServing || this.#isSilent || this.#waiting.length === 0) return;
    const { clock, weather, dice } = this.world;
    const pauseMs = weather.strikes('slow request') ? dice.spread(MAX_LATENESS_MS) : 0;
    this.#isServing = true;
    clock.at(this.#waiting[0].arrivesAtMs + pauseMs, () => {
      this.#isServing = false;
      if (this.#state !== 'ready' || this.#isSilent || this.broker.state !== 'up') return;
      const isEndTxn = this.#waiting[0].api.name === 'EndTxn';
      if (weather.strikes('request lost') || (isEndTxn && weather.strikes('EndTxn held up'))) this.#break();
      else this.#answer(this.#waiting.shift());
      this.serve();
    });
  }

  #answer(request) {
    const { world, broker } = this;
    const { onResponse } = request.handlers;
    this.#release(request);
    const response = this.#carryOut(request);
    if (world.weather.strikes('reply lost')) this.#break();
    else if (onResponse) {
      response.throttleTimeMs = broker.throttleMs;
      this.#toClient(() => {
        if (!this.events) return;
        if (response.throttleTimeMs > 0) world.count('throttled');
        this.#throttledUntilMs = world.clock.nowMs + response.throttleTimeMs;
        this.#unanswered--;
        onResponse(response);
      });
    } else if (
      response.responses.some((topic) => topic.partitionResponses.some(({ errorCode }) => errorCode))
    ) {
      this.cut();
    }
  }

  #carryOut(request) {
    const { world, broker } = this;
    const { api, body, isLate } = request;
    world.trace?.(`${broker.host} serves ${api.name}${isLate ? ', late' : ''}`);
    const response = BROKER_APIS[api.name](world, broker, request);
    if (api.name !== 'Produce') world.trace?.(`  ${show(body)} -> ${show(response)}`);
    return response;
  }

  #open() {
    this.#state = 'ready';
    this.broker.links.add(this);
    this.events.onReady();
  }

  #break() {
    if (this.world.dice.chance(0.75)) this.cut();
    else this.silence();
  }

  #close() {
    const { world } = this;
    this.#state = 'closed';
    this.broker.links.delete(this);
    for (const { handlers } of this.#unreleased.splice(0))
      world.clock.after(1, () => handlers.onReleased(false));
    const stranded = this.#waiting.splice(0);
    if (!world.plan.hasLateRequests || !(stranded[0]?.sentAtMs > world.punctualUntilMs)) return;
    const late = stranded.slice(0, world.dice.between(1, stranded.length));
    world.lateRequests.add(late);
    const arrive = () => {
      if (!world.lateRequests.delete(late) || this.broker.state !== 'up') return;
      world.count('late request');
      world.isServingLate = true;
      for (const request of late) this.#carryOut({ ...request, isLate: true });
      world.isServingLate = false;
    };
    // An EndTxn does most harm in the middle of the next transaction.
    if (late[0].api.name === 'EndTxn' && world.dice.chance(0.7))
      world.coordinator.duringNextTransaction.push(arrive);
    else world.clock.after(world.dice.spread(MAX_LATENESS_MS), arrive);
  }

  #release(request) {
    if (this.#unreleased[0] === request) this.#unreleased.shift().handlers.onReleased(true);
  }

  #toClient(deliver) {
    const { clock } = this.world;
    this.#lastReplyAtMs = Math.max(this.#lastReplyAtMs, clock.nowMs + this.world.latencyMs());
    clock.at(this.#lastReplyAtMs, deliver);
  }

  #checkSize({ topicData }) {
    let batches = 0;
    let bytes = 0;
    for (const { partitionData } of topicData) {
      batches += partitionData.length;
      for (const { records } of partitionData) bytes += records[0].byteLength;
    }
    this.world.require(
      batches === 1 || bytes <= this.world.settings.maxRequestBytes,
      'A request is too large',
    );
  }
}

const show = (value) => JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? Number(item) : item));
