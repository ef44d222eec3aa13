import { LineRules } from '../fields/line-rules';
import { type Fill, fillerOf } from '../fields/template';
import { topicChooser } from '../fields/topic-chooser';
import type { SourceInfo } from '../format/source-info';
import type { Recipe } from '../recipe';
import { type Keyer, keyerFor } from './keys';
import { type Line, sourceHeaders, sourceWrapper, type WrapInSource } from './source-facts';
import type { Header } from './transform';

/** How the records of one file say where they came from. */
export interface FileSteps {
  wrap?: WrapInSource;
  headers?: (line: Line) => Header[];
}

/** A recipe, made ready once for each thread. On a quiet node a chunk is one line, and could not pay for this. */
export class Steps {
  readonly rules?: LineRules;
  readonly keyer?: Keyer;
  readonly keyPath?: Buffer;
  readonly keyTemplate?: Fill;
  readonly topic?: ReturnType<typeof topicChooser>;
  readonly csvDelimiter?: number;
  readonly headers?: Header[];
  /** What `set` adds to a value that no source wraps: the names, and the JSON without its braces. */
  readonly setNames: Buffer[];
  readonly setMembers: Buffer;
  private readonly bySourceInfo = new WeakMap<SourceInfo, FileSteps>();

  constructor(private readonly recipe: Recipe) {
    const { rules, key, topic, fallbackTopic, headers, source } = recipe;
    this.rules = rules && new LineRules(rules);
    this.topic = topic && topicChooser(topic, fallbackTopic);
    if (key?.kind === 'template') this.keyTemplate = fillerOf(key.template);
    else if (key) this.keyer = keyerFor(key);
    if (key?.kind === 'field') this.keyPath = Buffer.from(key.path);
    if (key?.kind === 'delimiter' && /^[,;]$/.test(Buffer.from(key.delimiter).toString()))
      this.csvDelimiter = key.delimiter[0];
    if (headers.length > 0)
      this.headers = headers.map(([name, value]) => [name, value && this.redacted(value)]);
    const set = Object.fromEntries((source !== 'json' && rules?.set) || []);
    this.setNames = Object.keys(set).map((name) => Buffer.from(name));
    this.setMembers = Buffer.from(JSON.stringify(set).slice(1, -1));
  }

  forFile(sourceInfo: SourceInfo): FileSteps {
    let steps = this.bySourceInfo.get(sourceInfo);
    if (!steps) {
      const { source, rules } = this.recipe;
      const shown: SourceInfo = this.rules?.redactor
        ? JSON.parse(JSON.stringify(sourceInfo), (_, value) =>
            typeof value === 'string' ? this.redacted(value) : value,
          )
        : sourceInfo;
      steps = {
        wrap: source === 'json' ? sourceWrapper(shown, rules?.set) : undefined,
        headers: source === 'headers' ? sourceHeaders(shown) : undefined,
      };
      this.bySourceInfo.set(sourceInfo, steps);
    }
    return steps;
  }

  redacted(text: string): string {
    return this.rules?.redactor?.text(text) ?? text;
  }
}
