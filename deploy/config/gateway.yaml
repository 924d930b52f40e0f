# An example gateway: agents send to it, and it alone knows the backend and its
# credentials. It answers an agent once the data is on its disk, so there is no
# batch processor, which would hold data in memory.
receivers:
  otlp:
    protocols:
      # gateway-auth.yaml, merged over this file, adds TLS and authentication to both.
      http:
        endpoint: ${env:HWACCEL_GATEWAY_HTTP_ENDPOINT:-127.0.0.1:4318}
      grpc:
        endpoint: ${env:HWACCEL_GATEWAY_GRPC_ENDPOINT:-127.0.0.1:4317}

processors:
  # Past the limit, data is refused and waits in the agents' queues.
  memory_limiter:
    check_interval: 1s
    limit_percentage: 80
    spike_limit_percentage: 20

exporters:
  otlp_http:
    endpoint: ${env:HWACCEL_OTLP_ENDPOINT}
    retry_on_failure:
      max_elapsed_time: 0s # never give up
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 17179869184 # 16 GiB for each signal; when it is full, data is refused

extensions:
  health_check:
    endpoint: ${env:HWACCEL_HEALTH_ENDPOINT:-127.0.0.1:13133}
  file_storage:
    directory: &queue ${env:HWACCEL_QUEUE_DIRECTORY:-/var/lib/hwaccel}
    memory_fallback_mib: 0 # what the disk refuses waits in the agents' queues
    compaction:
      directory: *queue
      on_rebound: true
      cleanup_on_start: true

service:
  extensions: [health_check, file_storage]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
  telemetry:
    metrics:
      level: none # opens no port for the collector's own metrics
    logs:
      disable_stacktrace: true
