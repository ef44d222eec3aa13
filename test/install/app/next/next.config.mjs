export default { output: 'standalone', serverExternalPackages: ['lz4-napi'] };
