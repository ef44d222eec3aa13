import { fetchToken, type OidcClient } from '../tokens/oidc';
import type { TokenProvider } from '../tokens/token-provider';
import { parseJaas } from './jaas';
import { badProperty, choose, type Property, toBoolean, type Warn } from './property';
import { authorities, inlinePem, pemFile } from './stores';

export const TOKEN_REMEDY =
  'For tokens, use sasl.mechanism=OAUTHBEARER with sasl.oauthbearer.token.endpoint.url, or with --token-provider: ' +
  "a module like the library's sasl.oauthBearerProvider, which also serves Amazon MSK with IAM.";

type Login = Partial<OidcClient> & {
  /** A property that names Java code, for which only `--token-provider` can stand in. */
  javaCode?: Property;
};
type Translate = (property: Property) => Login;

const clientId: Translate = ({ value }) => ({ clientId: value });
const clientSecret: Translate = ({ value }) => ({ clientSecret: value });
const scope: Translate = (property) => {
  const words = property.value.replace(/\s+/g, ' ');
  if (/^[ -~]*$/.test(words)) return { scope: words };
  throw badProperty(property, 'has a scope that is not ASCII, which OAuth does not allow. Type it again.');
};

/** Kafka's own classes do what `fetchToken` does. */
const KAFKA_CLASS =
  /^org\.apache\.kafka\..*\.(OAuthBearerLoginCallbackHandler|(ClientCredentials|Default)JwtRetriever)$/;
const javaClass: Translate = (property) => (KAFKA_CLASS.test(property.value) ? {} : { javaCode: property });

const OAUTH: Record<string, Translate> = {
  'sasl.oauthbearer.token.endpoint.url': (property) => ({ endpoint: endpointOf(property) }),
  'sasl.oauthbearer.client.id': clientId,
  'sasl.oauthbearer.client.credentials.client.id': clientId,
  'sasl.oauthbearer.client.secret': clientSecret,
  'sasl.oauthbearer.client.credentials.client.secret': clientSecret,
  'sasl.oauthbearer.scope': scope,
  'sasl.oauthbearer.extensions': (property) => ({ extensions: extensionsOf(property) }),
  'sasl.oauthbearer.header.urlencode': (property) => ({ urlEncodesLogin: toBoolean(property) }),
  'sasl.oauthbearer.method': (property) => choose(property, { oidc: {}, default: {} }),
  'sasl.oauthbearer.grant.type': (property) => choose(property, { client_credentials: {} }),
  'sasl.oauthbearer.jwt.retriever.class': javaClass,
  'sasl.login.callback.handler.class': javaClass,
  'sasl.client.callback.handler.class': javaClass,
  'https.ca.location': (property) => ({ ca: property.value === 'probe' ? undefined : authorities(property) }),
  'https.ca.pem': (property) => ({ ca: inlinePem(property) }),
};

export const OAUTH_PROPERTIES = Object.keys(OAUTH);

/** The options of OAuthBearerLoginModule, in lower case, other than its extensions. */
const JAAS_OPTIONS: Record<string, Translate> = {
  clientid: clientId,
  clientsecret: clientSecret,
  scope,
  'ssl.truststore.location': (property) => ({ ca: pemFile(property) }),
  'ssl.truststore.type': () => ({}),
  'ssl.truststore.password': () => ({}),
  'ssl.protocol': () => ({}),
};
const JAAS_EXTENSION = 'extension_';

/** `mechanism` is the property that asked for OAUTHBEARER, and `given` is from `--token-provider`. */
export function tokenProviderFrom(
  properties: Property[],
  mechanism: Property,
  given: TokenProvider | undefined,
  warn: Warn,
): TokenProvider {
  const login: Login = {};
  for (const property of properties) {
    const { name, origin } = property;
    if (Object.hasOwn(OAUTH, name)) Object.assign(login, OAUTH[name](property));
    else if (name === 'sasl.jaas.config') Object.assign(login, jaasLogin(property));
    else if (!name.startsWith('sasl.mechanism')) warn(`${origin}: ${name} has no effect with OAUTHBEARER.`);
  }
  const { javaCode, endpoint, clientId, clientSecret, extensions } = login;
  if (given) {
    if (endpoint) warn('sasl.oauthbearer.token.endpoint.url has no effect with --token-provider.');
    return async () => {
      const token = await given();
      return token?.value ? { extensions, ...token } : token;
    };
  }
  if (javaCode) throw badProperty(javaCode, `asks for Java code, which cannot run here. ${TOKEN_REMEDY}`);
  if (!endpoint)
    throw badProperty(mechanism, 'needs sasl.oauthbearer.token.endpoint.url, or --token-provider.');
  if (!clientId || !clientSecret) {
    throw badProperty(
      mechanism,
      'needs sasl.oauthbearer.client.id and sasl.oauthbearer.client.secret, or clientId and clientSecret in ' +
        'sasl.jaas.config.',
    );
  }
  if (endpoint.protocol === 'http:' && !/^(localhost|127\.[\d.]+|\[::1\])$/.test(endpoint.hostname)) {
    warn('sasl.oauthbearer.token.endpoint.url is not https, so the client secret travels in clear.');
  }
  return () => fetchToken({ ...login, endpoint, clientId, clientSecret });
}

function jaasLogin(property: Property): Login {
  const { loginModule, options } = parseJaas(property);
  const login: Login = loginModule.endsWith('.OAuthBearerLoginModule') ? {} : { javaCode: property };
  for (const [name, value] of options) {
    const lowerCase = name.toLowerCase();
    if (name.startsWith(JAAS_EXTENSION)) {
      login.extensions = { ...login.extensions, [name.slice(JAAS_EXTENSION.length)]: value };
    } else if (Object.hasOwn(JAAS_OPTIONS, lowerCase)) {
      Object.assign(login, JAAS_OPTIONS[lowerCase]({ ...property, value }));
    } else login.javaCode = property;
  }
  return login;
}

function endpointOf(property: Property): URL {
  const url = URL.canParse(property.value) ? new URL(property.value) : undefined;
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url;
  throw badProperty(
    property,
    'must be a URL that starts with https://. For other sources, use --token-provider.',
  );
}

function extensionsOf(property: Property): Record<string, string> {
  const pairs = property.value.split(',').map((pair) => /^\s*([A-Za-z]+)\s*=\s*(\S.*?)\s*$/.exec(pair));
  if (pairs.every((pair) => pair !== null)) return Object.fromEntries(pairs.map((pair) => pair.slice(1)));
  throw badProperty(property, 'must look like logicalCluster=lkc-1,identityPoolId=pool-2.');
}
