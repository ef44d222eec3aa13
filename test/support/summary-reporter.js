/** Ends a run with the suites skipped for want of a program, and one plain line of totals. */
export default class SummaryReporter {
  onTestRunEnd(modules, unhandledErrors) {
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    const count = (state) => tests.filter((test) => test.result().state === state).length;
    const suites = modules.flatMap((module) => [module, ...module.children.allSuites()]);
    const brokenSuites = suites.filter((suite) => suite.errors().length > 0).length;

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
    console.log(
      `${count('passed')} passed, ${count('failed') + brokenSuites + unhandledErrors.length} failed`,
    );
  }
}
