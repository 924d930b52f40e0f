# Merged over otlp.yaml: sends to Grafana Cloud. See deployment.md.
# The token stays in the environment, since any user can read this file.
exporters:
  otlp_http:
    headers:
      Authorization: Basic ${env:HWACCEL_OTLP_TOKEN} # INSTANCE_ID:TOKEN, in base64

processors:
  transform/grafana_cloud:
    log_statements:
      # Loki keeps attributes, and LogQL can filter on them.
      - set(log.attributes["event.name"], log.event_name)

service:
  pipelines:
    logs/otlp:
      processors: [transform/grafana_cloud]
