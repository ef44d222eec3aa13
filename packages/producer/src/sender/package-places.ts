/** The file that holds this code now. Only the stack knows it, since webpack turns `import.meta.url` into a constant. */
function runningFile(): unknown {
  const { prepareStackTrace } = Error;
  // Under --frozen-intrinsics this fails quietly, and the stack is text that names no file.
  Reflect.set(Error, 'prepareStackTrace', (_: Error, [site]: NodeJS.CallSite[]) => site?.getFileName());
  const { stack } = new Error();
  Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
  return stack;
}

/** The CommonJS build reads `__filename` here, which does not exist once a bundler has made ESM of it. */
function builtFile(): unknown {
  try {
    return import.meta.url;
  } catch {
    return undefined;
  }
}

/**
 * The files from which the sender looks for optional packages, in order: millrace itself or the bundle that
 * holds it, the place where that bundle was built, and the program.
 */
export function packagePlaces(): string[] {
  const places = new Set([runningFile(), builtFile(), process.argv[1]]);
  return [...places].filter((place) => /^(file:|\/|\\\\|[a-z]:[\\/])/i.test(`${place}`)) as string[];
}
