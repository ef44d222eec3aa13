/**
 * A ticket ties a run of records to whoever listens for their outcomes. It holds the thread's number for that
 * listener, from 1, and a `TicketKind` in its low bits. A ticket of 0 means that nobody listens.
 */
export enum TicketKind {
  /** A promise or a callback awaits the acknowledgement. */
  awaited,
  /** A promise awaits the write to the spool, and nothing after it. */
  persisted,
  /** A callback hears of the outcomes, but its program goes on sending meanwhile. */
  unhurried,
  /** Only interceptors listen, so a failure must reach `onError` too. */
  observed,
}

export const ticketOf = (number: number, kind: TicketKind): number => (number << 2) | kind;
export const numberOfTicket = (ticket: number): number => ticket >> 2;
export const kindOfTicket = (ticket: number): TicketKind => ticket & 3;

/** Whether the ticket's records should not linger. Like `persist()`, a wait for the spool ignores `lingerMs`. */
export const endsLinger = (ticket: number, lingersAdaptively: boolean): boolean =>
  kindOfTicket(ticket) === TicketKind.persisted ||
  (lingersAdaptively && kindOfTicket(ticket) === TicketKind.awaited);
