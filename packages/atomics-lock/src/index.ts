export * from './lock-word';
