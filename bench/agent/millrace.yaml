brokers: "@brokers@"
checkpoint: "@topic@.checkpoint"
inputs:
  - paths: ["@glob@"]
    topic: "@topic@"
#cri,json     format: cri
#cri,json     source: json
#json     pod-labels: true
#json     parse: json
#json     drop-field: 'level=^debug$'
#json     redact: '\d{16}'
#access     parse: combined
#access     time-field: time
