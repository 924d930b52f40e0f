# The drop-in for dcgm-exporter: its metrics on its port, spelled as it spells
# them. Use this file alone, or merge it over config.yaml.
receivers:
  # A receiver of its own, because every other pipeline needs what this one leaves out.
  hwaccel/dcgm:
    staleness_markers: true # a GPU that passes to another pod never has two series
    dcgm_compat:
      enabled: true
      only: true
    nvidia:
      release_file: /run/hwaccel/release
    disabled_sources: [amd, apple, gaudi, intel, memory, neuron, rdma, storage, tpu]
    # These would become the labels job and instance, which are the scraper's to set.
    resource_attributes:
      service.name: {enabled: false}
      service.instance.id: {enabled: false}

exporters:
  prometheus/dcgm:
    endpoint: ${env:HWACCEL_DCGM_ENDPOINT:-127.0.0.1:9400}
    translation_strategy: UnderscoreEscapingWithoutSuffixes
    without_scope_info: true

service:
  pipelines:
    metrics/dcgm:
      receivers: [hwaccel/dcgm]
      exporters: [prometheus/dcgm]
  telemetry:
    metrics:
      level: none # opens no port for the collector's own metrics
    logs:
      disable_stacktrace: true
