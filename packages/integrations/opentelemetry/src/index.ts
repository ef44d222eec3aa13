export { type MetricsOptions, registerMetrics } from './metrics';
export { type TelemetryOptions, telemetry } from './telemetry';
