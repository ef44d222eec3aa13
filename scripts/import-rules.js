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
const contention = 'packages/contention';
const fileLock = 'packages/file-lock';
const spool = 'packages/spool';

/** What each folder may import. Any other folder is an integration or an example, and has only the public API. */
const MAY_IMPORT = {
  'packages/atomics-lock': [],
  [protocol]: [],
  [contract]: [],
  [codecs]: [],
  [fileLock]: [],
  [spool]: [protocol, fileLock],
  [connection]: [protocol, contract],
  'shared-memory': ['packages/atomics-lock', protocol],
  'workers/sender': ['shared-memory', protocol, contract, codecs, connection, spool],
  'packages/producer': ['shared-memory', protocol, contract],
  'packages/broker': [protocol, codecs],
  [shipper]: [PUBLIC, contract, fileLock, 'packages/integrations'],
  'workers/ship': [PUBLIC, shipper],
  [contention]: ['packages/atomics-lock', 'packages/producer', 'shared-memory'],
  'packages/cli': [PUBLIC, contention, connection, protocol, contract, shipper, spool],
};

const CORE = 'workers/sender/src/core/';
const BATCHES = 'workers/sender/src/batches/';
/** The simulation runs these folders, so they get time, chance and I/O from outside. Each lists the folders it may import. */
const SIMULATED = { [CORE]: [CORE], [BATCHES]: [BATCHES, CORE] };
const BUILTINS_WITHOUT_IO = /^(node:)?(assert|assert\/strict|buffer)$/;
const CLOCK =
  /^((globalThis\.)?(Date\.now|Math\.random|performance|process\.(hrtime|uptime)|set(Timeout|Interval|Immediate))|Atomics\.wait(Async)?)$/;

/** Only shared-memory knows the arena's layout. Its users get typed faces, and none of these. */
const ARENA_USERS = /^(packages\/producer|workers\/sender)\//;
const LAYOUT_NAME =
  /^(Area|Control|Slot|Quota|TopicField|MetadataEntry|Deque|Extent|Owner|Batch|Mark|\w+At|dequeIndexOf)$/;
const RAW_VIEW = /^(words|floats|freeMap)$/;

const simulatedFolderOf = (file) => Object.keys(SIMULATED).find((folder) => file.startsWith(folder));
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
  const simulated = simulatedFolderOf(file);
  if (!simulated) return;
  if (
    target === connection ||
    target === codecs ||
    (isBuiltin(specifier) && !BUILTINS_WITHOUT_IO.test(specifier))
  ) {
    return isTypeOnly ? undefined : `${simulated} does no I/O, so it may not import ${specifier}.`;
  }
  const path = `${posix.join(posix.dirname(file), specifier)}/`;
  if (specifier.startsWith('.') && !SIMULATED[simulated].some((folder) => path.startsWith(folder))) {
    return `${simulated} may not import ${specifier}, which is outside it.`;
  }
}

function touchesLayout(node) {
  if (ts.isIdentifier(node) && node.text === 'Atomics') return true;
  if (ts.isPropertyAccessExpression(node)) return RAW_VIEW.test(node.name.text);
  if (ts.isBindingElement(node)) return RAW_VIEW.test((node.propertyName ?? node.name).getText());
  const isNamed = ts.isImportSpecifier(node);
  if (!isNamed && !ts.isNamespaceImport(node)) return false;
  if (importedBy(ts.findAncestor(node, ts.isImportDeclaration)) !== '@millrace/shared-memory') return false;
  return !isNamed || LAYOUT_NAME.test((node.propertyName ?? node.name).text);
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
    if (simulatedFolderOf(file) && readsClock(node)) {
      problem = `${simulatedFolderOf(file)} is simulated, so it may not use ${node.getText()}.`;
    } else if (ARENA_USERS.test(file) && touchesLayout(node)) {
      problem = `Only shared-memory may touch the arena's words, so use one of its faces and not ${node.getText()}.`;
    }
    if (problem)
      found.push(`${file}:${source.getLineAndCharacterOfPosition(node.getStart()).line + 1}: ${problem}`);
    else ts.forEachChild(node, visit);
  }
  visit(source);
  return found;
}

/** The files, among those given, that a file imports. Imports across folders cannot make a circle: see `MAY_IMPORT`. */
function filesImportedBy(file, texts) {
  const imported = new Set();
  function visit(node) {
    const specifier = importedBy(node);
    if (specifier?.startsWith('.')) {
      const path = posix.join(posix.dirname(file), specifier);
      imported.add([path, `${path}.ts`, `${path}/index.ts`].find((candidate) => texts.has(candidate)));
    }
    ts.forEachChild(node, visit);
  }
  visit(ts.createSourceFile(file, texts.get(file), ts.ScriptTarget.Latest, true));
  return [...imported].filter(Boolean);
}

/** Returns a line for each circle of imports, those of types included. `texts` maps each file's path to its text. */
export function circles(texts) {
  const found = [];
  const visited = new Set();
  function visit(file, trail) {
    if (trail.includes(file)) {
      found.push(
        `These files import each other in a circle: ${[...trail.slice(trail.indexOf(file)), file].join(' -> ')}`,
      );
    }
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of filesImportedBy(file, texts)) visit(imported, [...trail, file]);
  }
  for (const file of texts.keys()) visit(file, []);
  return found;
}
