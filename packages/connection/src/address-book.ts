import { lookup } from 'node:dns/promises';
import { type AddressMap, addressKey, type BrokerAddress } from '@millrace/contract';

/** Brokers come and go, so only the latest failures are remembered. */
const MAX_FAILURES = 1024;

/** Says where to dial for a broker. A producer's connections share one, so that each learns from the last. */
export class AddressBook {
  /** The addresses at which a connection has failed, with the latest failure last. */
  readonly #failed = new Set<string>();

  constructor(private readonly replacements: AddressMap = {}) {}

  /** The address that the `addresses` option puts in the place of a broker's, if it does. */
  replacementFor(broker: BrokerAddress): BrokerAddress | undefined {
    return this.replacements[addressKey(broker)];
  }

  /** The broker's IP addresses, in the order to try: those that never failed, then the longest since failing. */
  async lookUp(broker: BrokerAddress): Promise<BrokerAddress[]> {
    const { host, port } = this.replacementFor(broker) ?? broker;
    const found = (await lookup(host, { all: true })).map(({ address }) => ({ host: address, port }));
    const failed = [...this.#failed];
    return found.sort((a, b) => failed.indexOf(addressKey(a)) - failed.indexOf(addressKey(b)));
  }

  markFailed(address: BrokerAddress): void {
    this.#failed.delete(addressKey(address));
    this.#failed.add(addressKey(address));
    const [oldest] = this.#failed;
    if (this.#failed.size > MAX_FAILURES) this.#failed.delete(oldest);
  }
}
