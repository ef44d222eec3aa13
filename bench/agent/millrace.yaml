brokers: "@brokers@"
checkpoint: checkpoint
inputs:
  - { paths: ["@glob@"], topic: "@topic@", format: cri, source: json }
