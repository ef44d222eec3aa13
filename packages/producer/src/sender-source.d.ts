/** The sender worker, bundled to one script by the build. */
declare module 'millrace:sender-source' {
  const source: string;
  export default source;
}
