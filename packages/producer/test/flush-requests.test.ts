import { expect, it, vi } from 'vitest';
import { FlushRequests } from '../src/thread/flush-requests';

const persist = { kind: 'persist', failuresAtCall: 0, topic: undefined };

function setUp() {
  const sender = { sweeps: 0, asked: [] };
  const requests = new FlushRequests({
    writer: { countSweeps: () => sender.sweeps },
    ask(request, reply) {
      sender.asked.push({ request, reply, withdraw: vi.fn() });
      return sender.asked.at(-1).withdraw;
    },
  });
  function ask(request = persist) {
    const done = vi.fn();
    return { done, leave: requests.ask(request, done) };
  }
  return { sender, ask };
}

it('shares a request only until the sender sweeps the deques', () => {
  const { sender, ask } = setUp();
  const early = [ask(), ask()];
  sender.sweeps++;
  const late = ask();
  expect(sender.asked).toHaveLength(2);
  sender.asked[0].reply(null);
  for (const { done } of early) expect(done.mock.calls).toEqual([[null]]);
  expect(late.done).not.toHaveBeenCalled();
});

it.each([{ kind: 'flush' }, { topic: 'orders' }, { failuresAtCall: 1 }])('asks again for %o', (change) => {
  const { sender, ask } = setUp();
  ask();
  ask({ ...persist, ...change });
  expect(sender.asked.map(({ request }) => request)).toEqual([persist, { ...persist, ...change }]);
});

it('withdraws a request when its last caller leaves, and shares none that has ended', () => {
  const { sender, ask } = setUp();
  const [first, second] = [ask(), ask()];
  first.leave();
  expect(sender.asked[0].withdraw).not.toHaveBeenCalled();
  second.leave();
  expect(sender.asked[0].withdraw).toHaveBeenCalledOnce();
  ask();
  sender.asked[1].reply(null);
  ask();
  expect(sender.asked).toHaveLength(3);
});
