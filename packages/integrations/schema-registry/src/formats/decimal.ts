/** The number `unscaled` ÷ 10^`scale`. */
export interface Decimal {
  unscaled: bigint;
  scale: number;
}

/** Reads text such as `-12.50` or `1e-7` exactly. */
export function parseDecimal(text: string): Decimal | undefined {
  const [, whole, fraction = '', exponent = '0'] =
    /^([+-]?(?=\.?\d)\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i.exec(text) ?? [];
  if (whole === undefined) return undefined;
  return { unscaled: BigInt(whole + fraction), scale: fraction.length - Number(exponent) };
}

/** The same number's unscaled value at another scale, or undefined if digits would be lost. */
export function rescaled({ unscaled, scale }: Decimal, newScale: number): bigint | undefined {
  const factor = 10n ** BigInt(Math.abs(newScale - scale));
  if (newScale >= scale) return unscaled * factor;
  return unscaled % factor === 0n ? unscaled / factor : undefined;
}
