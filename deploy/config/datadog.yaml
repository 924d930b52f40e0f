# Merged over otlp.yaml: sends to Datadog's OTLP intake, which takes only deltas. See deployment.md.
# The API key stays in the environment, since any user can read this file.
exporters:
  otlp_http:
    headers:
      dd-api-key: ${env:HWACCEL_OTLP_TOKEN}
      dd-otel-metric-config: '{"resource_attributes_as_tags": true}'
    sending_queue:
      # Splits a large node's scrape: the intake refuses a request above 500 kB.
      batch: {sizer: bytes, min_size: 1, max_size: 450000}

processors:
  # A backend that does not know the marker of a series that ended stores it as a reading of 0.
  filter/datadog:
    metric_conditions: [datapoint.flags == FLAG_NO_RECORDED_VALUE]
  transform/datadog:
    metric_statements:
      # Outside a cloud, Datadog would name the host by its machine id.
      - &host
        statements:
          - set(resource.attributes["datadog.host.name"], resource.attributes["host.name"]) where resource.attributes["cloud.provider"] == nil
      # The verdict and other sums that can fall have no useful delta, and would stay cumulative.
      - statements:
          - convert_sum_to_gauge() where metric.type == METRIC_DATA_TYPE_SUM and metric.is_monotonic == false
      # With label_devices, each new owner would count the old errors again.
      - statements:
          - delete_matching_keys(datapoint.attributes, "^(k8s|slurm)[.]") where metric.name == "hwaccel.driver.errors"
    log_statements:
      - *host
      - statements:
          - set(log.attributes["event.name"], log.event_name)
  # A series' first value is the device's whole past, also when only a label is new.
  cumulative_to_delta/counters:
    initial_value: drop
    exclude: {match_type: strict, metrics: [hwaccel.driver.errors]}
  # This series begins with its first error, which must count.
  cumulative_to_delta/errors:
    include: {match_type: strict, metrics: [hwaccel.driver.errors]}

service:
  pipelines:
    metrics/otlp:
      processors: [filter/datadog, transform/datadog, cumulative_to_delta/counters, cumulative_to_delta/errors]
    logs/otlp:
      processors: [transform/datadog]
