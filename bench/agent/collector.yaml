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
#cri,json       - type: regex_parser
#cri,json         regex: '^(?P<time>\S+) (?P<stream>\S+) \S (?P<message>.*)'
#cri,json         parse_to: body
#json       - { type: regex_replace, field: body.message, regex: '\d{16}', replace_with: '***' }
#json       - { type: json_parser, parse_from: body.message, parse_to: body.fields }
#json       - { type: filter, expr: 'body.fields.level == "debug"' }
#json       - { type: remove, field: body.message }
#cri,json       - type: regex_parser
#cri,json         parse_from: attributes["log.file.path"]
#cri,json         regex: '/(?P<namespace>[^_/]+)_(?P<pod>[^_/]+)_(?P<uid>[^_/]+)/(?P<container>[^/]+)/\d+\.log$'
#cri,json         parse_to: body.kubernetes
#cri,json         cache: { size: 20000 }
#json       - { type: add, field: body.kubernetes.labels, value: @labels@ }
#cri,json       - { type: move, from: 'attributes["log.file.path"]', to: body.file }
#access       - type: regex_parser
#access         regex: '^(?P<client>\S+) \S+ \S+ \[(?P<time>[^\]]+)\] "(?P<method>\S+) (?P<path>\S+) (?P<protocol>[^"]+)" (?P<status>\d+) (?P<bytes>\d+) "(?P<referer>[^"]*)" "(?P<agent>[^"]*)"'
#access         parse_to: body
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
