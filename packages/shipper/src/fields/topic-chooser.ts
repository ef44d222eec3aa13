import { checkTopicName } from '@millrace/contract';
import { LineError } from '../line-error';
import type { Template } from '../recipe';
import { type Facts, fillerOf, LABEL_PREFIX, templateNames, templateText } from './template';

/** Kafka keeps its own state in topics that begin like this. */
const INTERNAL_PREFIX = '__';

/** Fills in a topic's template. Throws at a line that gives no legal name, unless there is a fallback. */
export function topicChooser(template: Template, fallback: string | undefined): (facts: Facts) => string {
  const fill = fillerOf(template);
  const needsLabels = templateNames(template).some((name) => name.startsWith(LABEL_PREFIX));
  let lastLegal: string | undefined;

  function isLegal(name: string): boolean {
    try {
      checkTopicName(name);
      return !name.startsWith(INTERNAL_PREFIX) || template[0].startsWith(INTERNAL_PREFIX);
    } catch {
      return false;
    }
  }

  return (facts) => {
    const name = fill(facts);
    if (name !== undefined && (name === lastLegal || isLegal(name))) {
      lastLegal = name;
      return name;
    }
    if (fallback !== undefined) return fallback;
    const { kubernetes } = facts.sourceInfo;
    if (needsLabels && kubernetes && !kubernetes.labels)
      throw new LineError(
        `the topic "${templateText(template)}" needs its pod's labels, which the Kubernetes API has not given. ` +
          'Ship it again once that answers. If the pod is gone, name a "fallback-topic".',
      );
    // The name is the line's own text, which does not belong in a log of errors.
    const fault = name === undefined ? 'has no value for a name in' : 'gives no legal name for';
    throw new LineError(
      `${fault} the topic "${templateText(template)}". Name a "fallback-topic" for such lines.`,
    );
  };
}
