// A thread that is given flags of its own inherits none, and not even the permission model.

const PERMISSION = /^--(experimental-)?permission$/;
/** Permissions, the ways to debug TLS, and profiling, since a profile of the process should show the sender. */
const INHERITED =
  /^--((experimental-)?permission|allow-(addons|fs-|net|wasi)|no-addons|tls-keylog|trace-tls|cpu-prof)/;
/** Flags whose value may be the next argument. */
const TAKES_VALUE = /^--(allow-fs-(read|write)|tls-keylog|cpu-prof-\w+)$/;

/** The flag that grants the whole of each scope. */
const GRANTS = {
  net: '--allow-net',
  addon: '--allow-addons',
  'fs.read': '--allow-fs-read=*',
  'fs.write': '--allow-fs-write=*',
};

/** The process's flags that must hold in the sender too. None of them runs code. */
export function senderFlags(nodeOptions: string): string[] {
  const all = [...splitNodeOptions(nodeOptions), ...process.execArgv];
  const flags = all.flatMap((word, index) => {
    // Node takes an underscore in a flag's name for a dash.
    const flag = word.replace(/^[^=]*/, (name) => name.replaceAll('_', '-'));
    if (!INHERITED.test(flag)) return [];
    return TAKES_VALUE.test(flag) ? [`${flag}=${all[index + 1]}`] : [flag];
  });
  if (!process.permission) return flags;
  // Node has warned about these flags once already.
  flags.push('--disable-warning=ExperimentalWarning', '--disable-warning=SecurityWarning');
  if (flags.some((flag) => PERMISSION.test(flag))) return flags;
  // The permissions come from a configuration file. Node tells which scopes are granted, but lists no paths.
  const granted = Object.entries(GRANTS).filter(([scope]) => process.permission.has(scope));
  return [...flags, '--permission', ...granted.map(([, flag]) => flag)];
}

/** Spaces separate words, except between double quotes, where a backslash escapes the next character. */
function splitNodeOptions(text: string): string[] {
  const unquote = (_: string, inner: string) => inner.replace(/\\(.)/g, '$1');
  const words = text.match(/(?:"(?:\\.|[^"\\])*"|[^ "])+/g) ?? [];
  return words.map((word) => word.replace(/"((?:\\.|[^"\\])*)"/g, unquote));
}
