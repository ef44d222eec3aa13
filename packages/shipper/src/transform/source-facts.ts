import { isUtf8 } from 'node:buffer';
import type { Origin } from '../format/origin';
import type { Header, OwnMessage } from './transform';

/** What is known of one line, beyond its file. */
export interface LineFacts {
  offset: number;
  /** These are known in a container's log. */
  time?: string;
  stream?: string;
  partial?: true;
}

/** Writes into a message where its line came from. */
export type AddSource = (message: OwnMessage, facts: LineFacts) => void;

export function sourceInHeaders({ file, host = '', kubernetes }: Origin): AddSource {
  const names = Object.entries(kubernetes ?? {}).map(
    ([name, value]): Header => [`kubernetes.${name}`, value],
  );
  return (message, { offset, time, stream, partial }) => {
    const headers: Header[] = [
      ...(message.headers ?? []),
      ['file', file],
      ['offset', `${offset}`],
      ['host', host],
    ];
    if (time && stream) headers.push(['time', time], ['stream', stream]);
    if (partial) headers.push(['partial', 'true']);
    headers.push(...names);
    message.headers = headers;
  };
}

export function sourceInJson({ file, host, kubernetes }: Origin): AddSource {
  const beforeOffset = `,"file":${JSON.stringify(file)},"offset":`;
  const afterOffset = `,"host":${JSON.stringify(host)}`;
  const ending = kubernetes ? `,"kubernetes":${JSON.stringify(kubernetes)}}` : '}';
  return (message, { offset, time, stream, partial }) => {
    const { value } = message;
    // A null value deletes its key, and would not if it were wrapped.
    if (value === null) return;
    const text = value.toString();
    // JSON cannot hold bytes that are not UTF-8, so they are kept beside the readable text.
    const isLossy = typeof value !== 'string' && text.includes('\ufffd') && !isUtf8(value);
    const exact = isLossy ? `,"messageBase64":"${Buffer.from(value).toString('base64')}"` : '';
    const log = time ? `,"time":"${time}","stream":"${stream}"${partial ? ',"partial":true' : ''}` : '';
    message.value = `{"message":${JSON.stringify(text)}${exact}${beforeOffset}${offset}${afterOffset}${log}${ending}`;
  };
}
