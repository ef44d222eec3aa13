/** V8 reserves 10 GiB of addresses for WebAssembly's memory, and aborts if a thread later finds none left. */
function isAddressSpaceLimited(): boolean {
  if (process.platform !== 'linux') return false;
  const limits = process.getBuiltinModule('node:fs').readFileSync('/proc/self/limits', 'utf8');
  return /^Max address space +\d/m.test(limits);
}

/** Starts a program that the build has assembled to Base64. Returns its exports, or null if it cannot run here. */
export function instantiateSimd<Exports>(program: string): Exports | null {
  try {
    // WebAssembly's memory is little-endian on every processor, and typed arrays would then disagree with it.
    if (process.getBuiltinModule('node:os').endianness() !== 'LE' || isAddressSpaceLimited()) return null;
    return new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(program, 'base64')))
      .exports as Exports;
  } catch {
    // This happens with --jitless, on a processor without SIMD, and where the limits may not be read.
    return null;
  }
}
