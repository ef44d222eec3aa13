/** Measures the rows one after another. One that throws fails the command at its end, but does not stop the rest. */
export async function eachRow<Name extends string>(
  rows: Name[],
  measure: (row: Name) => Promise<void>,
): Promise<void> {
  for (const row of rows) {
    try {
      await measure(row);
    } catch (error) {
      console.error(`Row ${row} failed: ${(error as Error).message}\n`);
      process.exitCode = 1;
    }
  }
}
