// The lines that the parsing rows read.
import type { Random } from '../producers/data';
import { AGENTS, SERVICES, THINGS, user } from '../ship/log';

const address = (random: Random) => `10.${random.below(4)}.${random.below(256)}.${random.below(256)}`;
const pathOf = (random: Random) => `/api/${random.pick(THINGS)}/${random.below(1e6)}`;
const method = (random: Random) => random.pick(['GET', 'GET', 'POST', 'DELETE']);
const status = (random: Random) => Number(random.pick(['200', '200', '201', '404']));

/** A service's JSON log. One line in 10 is for debugging, one in 10 has escapes, and one in 50 has a card number. */
export function jsonLine(random: Random): string {
  const roll = random.below(50);
  const card = `4111${String(random.below(1e6)).padStart(6, '0').repeat(2)}`;
  const usual =
    roll <= 5 ? `no reply from "${random.pick(SERVICES)}"\n\tat ${pathOf(random)}` : 'request served';
  return JSON.stringify({
    time: new Date(1.7e12 + random.below(1e9)).toISOString(),
    level: random.below(10) === 0 ? 'debug' : 'info',
    service: random.pick(SERVICES),
    msg: roll === 0 ? `card ${card} was declined` : usual,
    user: user(random),
    http: { method: method(random), path: pathOf(random), status: status(random), ms: random.below(900) },
    ip: address(random),
    trace: random.hex(15),
  });
}

/** A line of nginx's combined format. A second has 200, and one in 10 has a query with percent signs. */
export function accessLine(random: Random, index: number): string {
  const [, day, month, year, clock] = new Date(1.7e12 + 5 * index).toUTCString().split(' ');
  const query = random.below(10) === 0 ? `?q=${encodeURIComponent(user(random))}` : '';
  return (
    `${address(random)} - - [${day}/${month}/${year}:${clock} +0000] ` +
    `"${method(random)} ${pathOf(random)}${query} HTTP/1.1" ${status(random)} ${random.below(50_000)} ` +
    `"https://shop.example${pathOf(random)}" "${random.pick(AGENTS)}"`
  );
}
