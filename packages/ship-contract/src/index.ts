export * from './lines';
export * from './task';
export * from './turn';
