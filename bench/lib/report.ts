import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, scratchDirectory } from './paths';
import { publish } from './publish';

/** Where one benchmark's results go: into the manual, or into a scratch folder. */
export class Report {
  readonly directory: string;

  /** `page` is the path in the repository of a page under docs/. */
  constructor(
    private readonly page: string,
    private readonly published: boolean,
  ) {
    this.directory = published ? join(root, 'docs/performance') : join(scratchDirectory, 'report');
    mkdirSync(this.directory, { recursive: true });
  }

  /** Writes the chart, and returns the Markdown that shows it. */
  chart(name: string, description: string, svg: string): string {
    writeFileSync(join(this.directory, `${name}.svg`), svg);
    return `![${description}](${this.published ? 'performance/' : ''}${name}.svg)`;
  }

  section(name: string, paragraphs: string[]): void {
    const markdown = paragraphs.join('\n\n');
    if (this.published) publish(this.page, name, markdown);
    else writeFileSync(join(this.directory, `${name}.md`), `${markdown}\n`);
  }
}
