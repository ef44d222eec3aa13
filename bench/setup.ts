import { confluentAddon, goProgram, npmPeers } from './lib/peers';

export async function run(): Promise<void> {
  goProgram('sink');
  npmPeers();
  confluentAddon();
}
