import { describeProcessSettings } from './process-settings';

describeProcessSettings(Number.parseInt(process.versions.node, 10), () => process.execPath);
