import { isBuiltin } from 'node:module';
import { posix } from 'node:path';
import ts from '@typescript/typescript6';
import { folderOfPackage } from './files.js';

const PUBLIC = 'the public API';
const protocol = 'packages/protocol';
const contract = 'packages/contract';
const codecs = 'packages/codecs';
const shipper = 'packages/shipper';
const connection = 'packages/connection';

/** What each folder may import. Any other folder is an integration or an example, and has only the public API. */
const MAY_IMPORT = {
  'packages/atomics-lock': [],
  [protocol]: [],
  [contract]: [],
  [codecs]: [],
  [connection]: [protocol, contract],
  'shared-memory': ['packages/atomics-lock', protocol],
  'workers/sender': ['shared-memory', protocol, contract, codecs, connection],
  'packages/producer': ['shared-memory', protocol, contract],
  'packages/broker': [protocol, codecs],
  [shipper]: [PUBLIC, contract],
  'workers/ship': [PUBLIC, shipper],
  'packages/cli': [PUBLIC, connection, protocol, contract, shipper],
};

/** The sender's state machines take time as an argument and give effects back as data. */
const CORE = 'workers/sender/src/core/';
const BUILTINS_WITHOUT_IO = /^(node:)?(assert|assert\/strict|buffer)$/;
const CLOCK =
  /^((globalThis\.)?(Date\.now|performance|process\.(hrtime|uptime)|set(Timeout|Interval|Immediate))|Atomics\.wait(Async)?)$/;

const folderOf = (path) => path.match(/^(packages|workers)\/[^/]+|^[^/]+/)[0];

/** The folder that an import reaches, or null for Node's own modules and npm packages. */
function targetOf(file, specifier) {
  if (specifier.startsWith('.')) {
    const path = posix.join(posix.dirname(file), specifier);
    return path === 'package.json' ? null : folderOf(path);
  }
  if (/^millrace(\/|$)/.test(specifier)) return PUBLIC;
  const [scope, name] = specifier.split('/');
  if (scope !== '@millrace') return null;
  return folderOfPackage(name);
}

function importedBy(node) {
  if (ts.isImportDeclaration(node) || ts.isExportDeclaration(node)) return node.moduleSpecifier?.text;
  if (ts.isImportTypeNode(node)) return node.argument.literal?.text;
  if (ts.isCallExpression(node) && /^(import|require)$/.test(node.expression.getText())) {
    return ts.isStringLiteralLike(node.arguments[0]) ? node.arguments[0].text : undefined;
  }
}

function importProblem(file, specifier, isTypeOnly) {
  const folder = folderOf(file);
  const target = targetOf(file, specifier);
  const allowed = MAY_IMPORT[folder] ?? [PUBLIC];
  if (target && target !== folder && !allowed.includes(target)) {
    return `${folder} may not import ${target}. It may import: ${allowed.join(', ') || 'nothing'}.`;
  }
  if (!file.startsWith(CORE)) return;
  if (isBuiltin(specifier) && !isTypeOnly && !BUILTINS_WITHOUT_IO.test(specifier)) {
    return `The sender's core does no I/O, so it may not import ${specifier}.`;
  }
  if (specifier.startsWith('.') && !`${posix.join(posix.dirname(file), specifier)}/`.startsWith(CORE)) {
    return `The sender's core may not import ${specifier}, which is outside it.`;
  }
}

function readsClock(node) {
  if (ts.isNewExpression(node)) return node.expression.getText() === 'Date' && !node.arguments?.length;
  const isValue = ts.isPropertyAccessExpression(node) || (ts.isIdentifier(node) && node.parent.name !== node);
  return isValue && CLOCK.test(node.getText());
}

/** Returns a line for each rule that a file breaks. `file` is its path from the repository's root. */
export function violations(file, text) {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest, true);
  const found = [];
  function visit(node) {
    const specifier = importedBy(node);
    let problem = specifier && importProblem(file, specifier, node.importClause?.isTypeOnly);
    if (file.startsWith(CORE) && readsClock(node)) {
      problem = `The sender's core has no clock, so it may not use ${node.getText()}.`;
    }
    if (problem)
      found.push(`${file}:${source.getLineAndCharacterOfPosition(node.getStart()).line + 1}: ${problem}`);
    else ts.forEachChild(node, visit);
  }
  visit(source);
  return found;
}
