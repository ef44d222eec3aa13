const oneLine = (name, error) => {
  const place = error.stacks?.[0] ? ` (${error.stacks[0].file}:${error.stacks[0].line})` : '';
  return `FAILED TEST: ${name}: ${String(error.message).replace(/\s+/g, ' ').slice(0, 400)}${place}`;
};

/** Ends a run with the suites skipped for want of a program, a line for each failure, and a line of totals. */
export default class SummaryReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    const inState = (state) => tests.filter((test) => test.result().state === state);
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    const failures = [
      ...inState('failed').map((test) => oneLine(test.fullName, test.result().errors[0])),
      ...suites
        .filter((suite) => suite.errors().length > 0)
        .map((suite) => oneLine(suite.fullName ?? suite.moduleId, suite.errors()[0])),
      ...unhandledErrors.map((error) => oneLine(`Unhandled in ${error.VITEST_TEST_PATH}`, error)),
    ];

    const skipped = tests.filter((test) => test.meta().missingPrograms);
    if (skipped.length > 0) {
      const lines = skipped.map((test) => `  ${test.parent.fullName} (needs ${test.meta().missingPrograms})`);
      const rule = '!'.repeat(80);
      console.log(
        [
          rule,
          'SKIPPED, so NOT PROVEN by this run:',
          ...lines,
          'Install those programs to run them.',
          rule,
        ].join('\n'),
      );
    }
    for (const failure of failures) console.log(failure);
    console.log(`${inState('passed').length} passed, ${failures.length} failed`);
  }
}
