/** An enum, because the build puts its numbers into the code. A constant would be looked up at each use. */
export enum Byte {
  tab = 0x09,
  space = 0x20,
  quote = 0x22,
  plus = 0x2b,
  comma = 0x2c,
  dash = 0x2d,
  dot = 0x2e,
  zero = 0x30,
  colon = 0x3a,
  equals = 0x3d,
  F = 0x46,
  P = 0x50,
  openBracket = 0x5b,
  backslash = 0x5c,
  closeBracket = 0x5d,
  e = 0x65,
  n = 0x6e,
  u = 0x75,
  openBrace = 0x7b,
  closeBrace = 0x7d,
}

export const isDigit = (byte: number) => byte >= Byte.zero && byte <= Byte.zero + 9;
