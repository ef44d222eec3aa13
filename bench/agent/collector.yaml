extensions:
  file_storage: { directory: "@state@" }
receivers:
  file_log:
    include: ["@glob@"]
    start_at: beginning
    storage: file_storage
    include_file_name: false
    include_file_path: true
    max_concurrent_files: 512
    retry_on_failure: { enabled: true }
    operators:
      - type: regex_parser
        regex: '^(?P<time>\S+) (?P<stream>\S+) \S (?P<message>.*)'
        parse_to: body
      - type: regex_parser
        parse_from: attributes["log.file.path"]
        regex: '/(?P<namespace>[^_/]+)_(?P<pod>[^_/]+)_(?P<uid>[^_/]+)/(?P<container>[^/]+)/\d+\.log$'
        parse_to: body.kubernetes
        cache: { size: 20000 }
      - { type: move, from: 'attributes["log.file.path"]', to: body.file }
exporters:
  kafka:
    brokers: ["@brokers@"]
    logs: { topic: "@topic@", encoding: raw }
    producer: { required_acks: -1, linger: 0s }
    sending_queue:
      {
        block_on_overflow: true,
        num_consumers: 2,
        sizer: items,
        queue_size: 20000,
        batch: { min_size: 2000, flush_timeout: 50ms },
      }
service:
  extensions: [file_storage]
  telemetry: { logs: { level: warn }, metrics: { level: none } }
  pipelines:
    logs: { receivers: [file_log], exporters: [kafka] }
