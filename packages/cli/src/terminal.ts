/** Makes text from files, brokers or arguments safe to show: no control character reaches the terminal. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Writes a warning or an error to standard error. */
export function warn(message: string, time?: Date): void {
  // On a terminal, a progress bar may stand on the current line.
  const eraseLine = process.stderr.isTTY ? '\r\x1b[K' : '';
  process.stderr.write(
    `${eraseLine}${time ? `${time.toISOString()} ` : ''}millrace: ${printable(message)}\n`,
  );
}
