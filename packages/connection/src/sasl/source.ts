import {
  type ProvidedSecret,
  providerOption,
  type SaslConfig,
  type SecretProvider,
} from '@millrace/contract';
import { fixedSource, ProviderSource, type SecretSource } from '../secret-source';
import type { Login } from './mechanisms';

export type SaslSource = Login & SecretSource<ProvidedSecret>;

/** `ask` is not called if `config` holds the secret. */
export function createSaslSource(
  config: SaslConfig,
  ask: SecretProvider,
  onAwaited?: () => void,
): SaslSource {
  const { secret, ...login } = config;
  const source = secret
    ? fixedSource(secret)
    : new ProviderSource(providerOption(login.mechanism), ask, onAwaited);
  return Object.assign(source, login);
}
