extensions:
  file_storage: { directory: "@state@", fsync: true }
receivers:
  file_log:
    include: ["@glob@"]
    start_at: beginning
    include_file_name: false
    retry_on_failure: { enabled: true }
processors:
  # The queue syncs once for each batch, so large ones are its best case.
  batch: { send_batch_size: 8192, timeout: 50ms }
exporters:
  kafka:
    brokers: ["@brokers@"]
    logs: { topic: "@topic@", encoding: raw }
    producer: { required_acks: -1, linger: 0s }
    sending_queue: { storage: file_storage, block_on_overflow: true, num_consumers: 4, queue_size: 100 }
service:
  extensions: [file_storage]
  telemetry: { logs: { level: warn }, metrics: { level: none } }
  pipelines:
    logs: { receivers: [file_log], processors: [batch], exporters: [kafka] }
