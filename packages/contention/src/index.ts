export * from './compare';
export * from './scenario';
