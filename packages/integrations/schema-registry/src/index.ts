export { createRegistry } from './registry';
export type * from './types';
