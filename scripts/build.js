import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { bundle, root } from './bundle.js';
import { writeDeclarations } from './declarations.js';

rmSync(join(root, 'dist'), { recursive: true, force: true });
await bundle();
await writeDeclarations();
