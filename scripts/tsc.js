import { fileURLToPath } from 'node:url';

/** The compiler's launcher, to be run with Node. */
export const tsc = fileURLToPath(new URL('../node_modules/typescript/bin/tsc', import.meta.url));
