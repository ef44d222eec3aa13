import { checkTopicName, suggestion } from '@millrace/contract';
import {
  FIELD_PREFIX,
  LABEL_PREFIX,
  type Recipe,
  SOURCE_FACT_NAMES,
  type Template,
  templateNames,
} from '@millrace/shipper';
import { UsageError } from '../command';
import type { Given } from './flags';
import { isRemoved } from './rules';

/** Checks the text of `--key` or `--topic`, and that the other flags provide what it names. */
export function templateFrom(flag: string, text: string, given: Given): Template {
  const template = text.split(/\{\s*([^{}]*?)\s*\}/);
  if (template.some((part) => /[{}]/.test(part)))
    throw new UsageError(
      `${flag} has a brace without its partner. A template is like logs.{kubernetes.namespace}.`,
    );
  for (const name of templateNames(template)) {
    const lacking = lackFor(name, given);
    if (lacking) throw new UsageError(`${flag} names {${name}}, which ${lacking}`);
  }
  return template;
}

function lackFor(name: string, given: Given): string | undefined {
  const isUnder = (prefix: string) => name.startsWith(prefix) && name !== prefix;
  if (isUnder(FIELD_PREFIX)) {
    if (given.parse === undefined) return 'needs --parse too.';
    return isRemoved(name.slice(FIELD_PREFIX.length), given)
      ? 'is gone by then, because --remove takes it out.'
      : undefined;
  }
  if (isUnder(LABEL_PREFIX)) return given['pod-labels'] ? undefined : 'needs --pod-labels too.';
  if (name === 'stream' && (given.format ?? 'lines') === 'lines')
    return "only a container's log has. Set --format to it.";
  if (SOURCE_FACT_NAMES.includes(name)) return undefined;
  const known = [...SOURCE_FACT_NAMES, `${LABEL_PREFIX}NAME`, `${FIELD_PREFIX}NAME`];
  return `is unknown.${suggestion(name, SOURCE_FACT_NAMES) || ` The names are ${known.join(', ')}.`}`;
}

/** What the recipe must know of `--topic` and `--fallback-topic`. */
export function routingFrom(
  given: Given,
): Pick<Recipe, 'topic' | 'routes' | 'topicFromFields' | 'fallbackTopic'> {
  const { topic: text, 'fallback-topic': fallbackTopic } = given;
  try {
    if (fallbackTopic !== undefined) checkTopicName(fallbackTopic);
  } catch (error) {
    throw new UsageError(`--fallback-topic is wrong. ${(error as Error).message}`);
  }
  if (text === undefined || !/[{}]/.test(text)) {
    if (text !== undefined) checkTopicName(text);
    return { fallbackTopic };
  }
  const topic = templateFrom('--topic', text, given);
  checkTopicName(topic.map((part, index) => (index % 2 === 1 ? 'NAME' : part)).join(''));
  if ((given.partition ?? -1) >= 0)
    throw new UsageError('--partition needs one fixed topic, and --topic is a template. Use --key instead.');
  const topicFromFields = templateNames(topic).some((name) => name.startsWith(FIELD_PREFIX));
  return { topic, routes: true, topicFromFields, fallbackTopic };
}
