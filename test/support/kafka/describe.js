import { afterAll, beforeAll } from 'vitest';
import { describeWith } from '../describe-with.js';
import { startKafka } from './cluster.js';
import { sharedKafka } from './shared.js';

/**
 * `describeKafka(name, [options], (kafka) => { ... })`. `kafka` is filled in before the first test.
 *
 * With no options but `version` and `needs` (more programs, such as kcat), it is the broker that the whole
 * run shares, and has no `nodes` to disturb. Any other option of `startKafka` starts a cluster for this suite.
 * Options may also be a function, for those that take work to make.
 */
export function describeKafka(name, ...rest) {
  const define = rest.pop();
  const [options = {}] = rest;
  describeWith(['javac', 'mvn', ...(options.needs ?? [])], name, () => {
    const kafka = {};
    beforeAll(async () => {
      const { version, needs: _, ...own } = typeof options === 'function' ? await options() : options;
      const isShared = Object.keys(own).length === 0;
      Object.assign(kafka, await (isShared ? sharedKafka(version) : startKafka({ version, ...own })));
    }, 300_000);
    afterAll(() => kafka.stop?.());
    define(kafka);
  });
}
