/** The build assembles the file, and this is the result in Base64. */
declare module '*.wat' {
  const base64: string;
  export default base64;
}

/** Node's types leave this out. */
declare namespace WebAssembly {
  class Module {
    constructor(bytes: Uint8Array);
  }
  class Instance {
    constructor(module: Module);
    readonly exports: unknown;
  }
}
