import type { Task } from './task';

export interface FileEntry {
  name: string;
  size: number;
}

/** The spool's directory. Its errors carry the system's `code`. One append and one read may be under way at once. */
export interface Disk {
  /** Creates the directory if need be. Returns null, or a description of the other producer that has it. */
  lock(): Task<string | null>;
  /** Closes the files and releases the lock. */
  close(): Task<void>;
  list(): Task<FileEntry[]>;
  freeBytes(): Task<number>;
  /** Returns how many bytes were read, which is fewer than `into` holds only at the file's end. */
  read(name: string, position: number, into: Buffer): Task<number>;
  /** These three create the file if it is missing, and keep it open. `append` fails if it is removed while open. */
  append(name: string, position: number, parts: Uint8Array[]): Task<void>;
  truncate(name: string, size: number): Task<void>;
  sync(name: string): Task<void>;
  /** Writes a whole file and syncs it. */
  writeFile(name: string, parts: Uint8Array[]): Task<void>;
  rename(from: string, to: string): Task<void>;
  /** A file that is missing is no error. */
  remove(name: string): Task<void>;
  syncDirectory(): Task<void>;
  /** Adds lines to the file of refused records, and syncs it. Returns false if it has `maxBytes` already. */
  keepRefused(lines: string, maxBytes: number): Task<boolean>;
}

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException).code;
