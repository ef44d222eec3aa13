import { registryPeers } from './avro/clients';
import { clients } from './clients/clients';
import { goProgram } from './lib/peers';

export async function run(): Promise<void> {
  goProgram('sink');
  goProgram('agent/collector');
  registryPeers();
  for (const client of Object.values(clients)) client.command([]);
}
