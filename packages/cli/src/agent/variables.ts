/** A default may have pairs of braces, as an expression such as `\d{16}` does. */
const REFERENCE = /\$\$\{|\$\{(?:([A-Za-z_]\w*)(?::-((?:(?!\$\{)[^{}]|\{[^{}]*\})*))?\})?/g;

/**
 * Replaces `${NAME}` and `${NAME:-default}`, and `$${` by `${`. What a variable holds is not looked at again.
 * `fail` gets the reason, which never quotes the text: that may be a password.
 */
export function withVariables(text: string, fail: (reason: string) => never): string {
  return text.replace(REFERENCE, (match, name: string | undefined, fallback: string | undefined) => {
    if (match === '$${') return '${';
    if (name === undefined)
      return fail(
        `Write a variable as \${NAME} or \${NAME:-default}, and the text \${ as $\${. A default's braces must be simple pairs.`,
      );
    const value = Object.hasOwn(process.env, name) ? process.env[name] : undefined;
    if (fallback !== undefined) return value || fallback;
    return (
      value ??
      fail(`The environment variable ${name} is not set. Set it, or give a default, as in \${${name}:-text}.`)
    );
  });
}
