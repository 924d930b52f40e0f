# Serves the collector's own metrics, its queue and drop counts among them, on a
# port of their own. Merge it after the other files, which turn them off.
service:
  telemetry:
    metrics:
      level: basic
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:HWACCEL_TELEMETRY_HOST:-127.0.0.1}
                port: ${env:HWACCEL_TELEMETRY_PORT:-8888}
                without_scope_info: true
                without_type_suffix: true
                without_units: true
