export * from './cluster';
export * from './errors';
export * from './options';
export * from './security';
