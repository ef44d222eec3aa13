/** The calls that await each signal. */
const awaiting = new WeakMap<AbortSignal, { actions: Set<() => void>; listener(): void }>();

/**
 * Runs `action` when the signal is aborted, and returns a way to stop waiting. A signal gets one listener however
 * many calls share it: Node searches a signal's listeners at each change, and warns of more than ten.
 */
export function whenAborted(signal: AbortSignal, action: () => void): () => void {
  const { actions, listener } = awaiting.get(signal) ?? listenTo(signal);
  actions.add(action);
  return () => {
    if (!actions.delete(action) || actions.size > 0) return;
    awaiting.delete(signal);
    signal.removeEventListener('abort', listener);
  };
}

function listenTo(signal: AbortSignal) {
  const actions = new Set<() => void>();
  const listener = (): void => {
    for (const action of actions) action();
  };
  const entry = { actions, listener };
  awaiting.set(signal, entry);
  signal.addEventListener('abort', listener);
  return entry;
}
