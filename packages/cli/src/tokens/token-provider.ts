import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { OAuthBearerToken } from '@millrace/contract';
import { UsageError } from '../command';

export type TokenProvider = () => OAuthBearerToken | Promise<OAuthBearerToken>;

/** Loads the module that `--token-provider` names. */
export async function loadTokenProvider(path: string): Promise<TokenProvider> {
  if (!existsSync(path)) {
    throw new UsageError(
      `--token-provider: there is no file "${path}". A relative path starts at the working directory.`,
    );
  }
  const module = await import(pathToFileURL(path).href).catch((error) => {
    throw new UsageError(`--token-provider: "${path}" did not load: ${error?.message ?? error}`);
  });
  // TypeScript compiles a default export for CommonJS to `exports.default`.
  const provider: unknown = module.default?.default ?? module.default;
  if (typeof provider === 'function') return provider as TokenProvider;
  throw new UsageError(
    `--token-provider: "${path}" must export a function by default, such as ` +
      'export default async () => ({ value: token }).',
  );
}
