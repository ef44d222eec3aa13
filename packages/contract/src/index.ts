export * from './cluster';
export * from './errors';
export * from './messages';
export * from './names';
export * from './options';
export * from './security';
export * from './suggestion';
export * from './timers';
