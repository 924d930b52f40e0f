# Merged over otlp.yaml: sends to New Relic, which prefers deltas. See deployment.md.
# The license key stays in the environment, since any user can read this file.
exporters:
  otlp_http:
    headers:
      api-key: ${env:HWACCEL_OTLP_TOKEN}
    sending_queue:
      # Splits a large node's scrape: New Relic refuses a request of 1 MB.
      batch: {sizer: bytes, min_size: 1, max_size: 900000}

processors:
  # A backend that does not know the marker of a series that ended stores it as a reading of 0.
  filter/new_relic:
    metric_conditions: [datapoint.flags == FLAG_NO_RECORDED_VALUE]
  # A series' first value is the device's whole past, also when only a label is new.
  cumulative_to_delta/counters:
    initial_value: drop
    exclude: {match_type: strict, metrics: [hwaccel.driver.errors]}
  # This series begins with its first error, which must count.
  cumulative_to_delta/errors:
    include: {match_type: strict, metrics: [hwaccel.driver.errors]}
  transform/new_relic:
    metric_statements:
      # With label_devices, each new owner would count the old errors again.
      - statements:
          - delete_matching_keys(datapoint.attributes, "^(k8s|slurm)[.]") where metric.name == "hwaccel.driver.errors"
    log_statements:
      - set(log.attributes["event.name"], log.event_name)
      - truncate_all(log.attributes, 4095)

service:
  pipelines:
    metrics/otlp:
      processors: [filter/new_relic, transform/new_relic, cumulative_to_delta/counters, cumulative_to_delta/errors]
    logs/otlp:
      processors: [transform/new_relic]
