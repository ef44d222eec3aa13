packages:
  - packages/*
  - shared-memory
  - workers/*
ignoredBuiltDependencies:
  - esbuild
  - msgpackr-extract
