# hwaccel's ten alerts, for metrics that are pushed over OTLP or scraped.
# docs/alerts.md is the runbook, and `promtool test rules rules_test.yaml` the test.
#
# Each condition is recorded as hwaccel:symptom{reason="..."}, and each alert
# picks its reasons. The order matters, so all rules share one group.
groups:
  - name: hwaccel
    rules:
      # A pushed series that stops with no staleness marker, as across a restart, keeps
      # its value for 5 minutes. All points of one report share a timestamp, so those
      # that are older than this have stopped.
      - record: hwaccel:last_report:timestamp_seconds
        expr: max by (job, instance) (timestamp(hwaccel_source_up))

      # By id, since a scrape may catch a device's series under two owners.
      - record: hwaccel:accelerators:count
        expr: |
          count by (job, instance) (group by (job, instance, hw_id) (
            timestamp(hwaccel_accelerator_info) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds))
          or 0 * group by (job, instance) (
            timestamp(hwaccel_accelerator_count) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)

      - record: hwaccel:unmonitored:info
        expr: |
          group by (job, instance, hw_id, hw_name, hwaccel_unmonitored_reason) (
            timestamp(hwaccel_accelerator_unmonitored) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)

      - record: hwaccel:owner:info
        expr: |
          group by (job, instance, hw_id, hw_name, hw_model, k8s_namespace_name, k8s_pod_name, slurm_job_id) (
            timestamp(hwaccel_workload_info) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)

      # The ports that accelerators should use, as against those for storage or management.
      - record: hwaccel:compute_port:info
        expr: |
          group by (job, instance, hw_id) (label_replace(
            hwaccel_affinity_info{hwaccel_affinity_preferred="true", hw_name!~"numa.*"}, "hw_id", "$1", "hwaccel_nic_id", "(.+)"))

      # The receiver's own verdicts, under the reasons that docs/health.md lists.
      - record: hwaccel:symptom
        expr: |
          group by (job, instance, hw_id, hw_name, reason) (label_replace(
            timestamp(hwaccel_fault) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds,
            "reason", "$1", "hwaccel_fault_reason", "(.+)"))

      # 1. Missing devices

      # A restarted collector cannot miss what it never saw, but Prometheus remembers.
      - record: hwaccel:symptom
        labels: {reason: fewer_accelerators}
        expr: |
          group by (job, instance) (hwaccel:accelerators:count < max_over_time(hwaccel:accelerators:count[1d]))
          unless on (job, instance) hwaccel:unmonitored:info{hwaccel_unmonitored_reason!="not_shown"}

      - alert: HwaccelDeviceMissing
        expr: hwaccel:symptom{reason=~"lost|unresponsive|fewer_accelerators"}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.hw_name "An accelerator" }} on {{ $labels.instance }} is missing: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwacceldevicemissing

      # 2. Driver errors

      # By time, since increase() misses the first error: its series is born at 1.
      - record: hwaccel:symptom
        labels: {reason: driver_error}
        expr: |
          group by (job, instance, hw_id, hw_name, hwaccel_driver_error_kind, hwaccel_driver_error_code) (
            time() - hwaccel_driver_error_last_time_seconds{hwaccel_driver_error_blame="hardware"} < 15 * 60)

      - alert: HwaccelFatalDriverError
        expr: hwaccel:symptom{reason=~"driver_error|reset_required|driver_reports_failure"}
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.hw_name }} on {{ $labels.instance }} had a fatal error:
            {{ with $labels.hwaccel_driver_error_code }}{{ $labels.hwaccel_driver_error_kind }} {{ . }}{{ else }}{{ $labels.reason }}{{ end }}
          runbook_url: docs/alerts.md#hwaccelfataldrivererror

      # 3. Memory

      # Not increase(): the error ends the job, and with label_devices that starts a new series.
      - record: hwaccel:symptom
        labels: {reason: new_uncorrected_errors}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            max by (job, instance, hw_id, hw_name, hwaccel_error_source, error_type) (
              hw_errors_total{hw_type="gpu", hwaccel_error_source!="pcie", error_type!="corrected"})
            > min by (job, instance, hw_id, hw_name, hwaccel_error_source, error_type) (
              min_over_time(hw_errors_total{hw_type="gpu", hwaccel_error_source!="pcie", error_type!="corrected"}[15m])))

      - alert: HwaccelMemoryFailing
        expr: hwaccel:symptom{reason=~"new_uncorrected_errors|remap_pending|remap_failed"}
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has failing memory: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwaccelmemoryfailing

      # 4. Links between accelerators

      - record: hwaccel:symptom
        labels: {reason: link_errors}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            increase(hw_errors_total{hwaccel_error_source="link", hw_parent!=""}[15m]) > 100
            or increase(hw_errors_total{hwaccel_error_source="link", hw_parent!="", error_type=~"recovery|recovery_failed"}[15m]) > 0)

      - alert: HwaccelInterconnectDegraded
        expr: hwaccel:symptom{reason=~"links_down|fabric_unhealthy|link_errors"}
        for: 5m # the fabric takes a while to form after a boot
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a degraded interconnect: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwaccelinterconnectdegraded

      # 5. RDMA ports that are down or slow

      - record: hwaccel:compute_port:bandwidth_bytes_per_second
        expr: |
          max by (job, instance, hw_id, hw_name, hw_model, hwaccel_link_kind) (
            hw_network_bandwidth_limit_bytes_per_second and on (job, instance, hw_id) hwaccel:compute_port:info)

      - record: hwaccel:symptom
        labels: {reason: port_slow}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            hwaccel:compute_port:bandwidth_bytes_per_second < on (job, instance, hw_model, hwaccel_link_kind) group_left ()
            max by (job, instance, hw_model, hwaccel_link_kind) (hwaccel:compute_port:bandwidth_bytes_per_second))

      - alert: HwaccelPortDownOrSlow
        expr: hwaccel:symptom{reason=~"port_down|port_slow"}
        for: 4m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_id }} on {{ $labels.instance }} is down or slow: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwaccelportdownorslow

      # 6. RDMA ports that flap or count errors

      - record: hwaccel:symptom
        labels: {reason: port_keeps_dropping}
        expr: | # three or more; increase() adds a little to a whole number
          group by (job, instance, hw_id, hw_name) (
            sum by (job, instance, hw_id, hw_name) (increase(hw_errors_total{error_type="link_downed"}[3h])) > 2.5)

      - record: hwaccel:symptom
        labels: {reason: port_errors}
        expr: |
          group by (job, instance, hw_id, hw_name) (increase(hw_errors_total{
            error_type=~"symbol_error|port_rcv_errors|link_error_recovery|local_link_integrity_errors|rx_icrc_encapsulated"}[15m]) > 10)

      # A peer that dies causes some of these on every port that spoke to it.
      - record: hwaccel:symptom
        labels: {reason: port_timeouts}
        expr: |
          group by (job, instance, hw_id, hw_name) (increase(hw_errors_total{
            error_type=~"local_ack_timeout_err|to_retransmits|retrans_timeout_events"}[15m]) > 1000)

      - record: hwaccel:symptom
        labels: {reason: counter_saturated}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            timestamp(hwaccel_counter_saturated{
              error_type=~"link_downed|symbol_error|port_rcv_errors|link_error_recovery|local_link_integrity_errors"})
            >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)
          and on (job, instance, hw_id) hw_network_up == 1

      - alert: HwaccelPortFlappingOrDirty
        expr: hwaccel:symptom{reason=~"port_flapping|port_keeps_dropping|port_errors|port_timeouts|counter_saturated"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_id }} on {{ $labels.instance }} has an unsound link: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwaccelportflappingordirty

      # 7. Heat and power

      - record: hwaccel:symptom
        labels: {reason: throttled}
        expr: |
          group by (job, instance, hw_id, hw_name, hwaccel_throttle_reason) (
            sum by (job, instance, hw_id, hw_name, hwaccel_throttle_reason) (
              sum_over_time(hwaccel_throttle_active{hwaccel_throttle_reason=~"thermal|hw_.+"}[10m]))
            / sum by (job, instance, hw_id, hw_name, hwaccel_throttle_reason) (
              count_over_time(hwaccel_throttle_active{hwaccel_throttle_reason=~"thermal|hw_.+"}[10m])) >= 0.6)

      # For the devices that do not say why they are slow.
      - record: hwaccel:symptom
        labels: {reason: too_hot}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            max by (job, instance, hw_id, hw_name, hw_sensor_location) (min_over_time(hw_temperature_celsius[5m]))
            >= max by (job, instance, hw_id, hw_name, hw_sensor_location) (
              hw_temperature_limit_celsius{hw_limit_type="high.degraded"}
              or hw_temperature_limit_celsius{hw_limit_type="max", hw_sensor_location="memory"})
            or avg_over_time(hwaccel_thermal_pressure{hwaccel_thermal_level=~"heavy|critical"}[10m]) >= 0.6)

      - alert: HwaccelSlowdown
        expr: hwaccel:symptom{reason=~"throttled|too_hot"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.hw_name }} on {{ $labels.instance }} is slowed by heat or its power supply:
            {{ or $labels.hwaccel_throttle_reason $labels.reason }}
          runbook_url: docs/alerts.md#hwaccelslowdown

      # 8. PCIe

      # An idle GPU lowers its generation. A narrow link is either pcie_width or
      # that of a GPU on the processor's package, which has one in name only.
      - record: hwaccel:symptom
        labels: {reason: pcie_speed}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            hwaccel_pcie_generation_current < hwaccel_pcie_generation_max
            and hwaccel_pcie_width_current == hwaccel_pcie_width_max
            and on (job, instance, hw_id) (hw_gpu_utilization_ratio{hw_gpu_task="general"} >= 0.8 or hwaccel:compute_port:info))

      - record: hwaccel:symptom
        labels: {reason: pcie_errors}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            increase(hw_errors_total{hwaccel_error_source="pcie"}[15m]) > 100
            or increase(hw_errors_total{hwaccel_error_source="pcie", error_type="uncorrected"}[15m]) > 0)

      - alert: HwaccelPCIeDegraded
        expr: hwaccel:symptom{reason=~"pcie_width|pcie_speed|pcie_errors"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a degraded PCIe link: {{ $labels.reason }}'
          runbook_url: docs/alerts.md#hwaccelpciedegraded

      # 9. Jobs

      # A GPU that spins in a collective operation is busy, but does no work.
      - record: hwaccel:spinning:info
        expr: |
          group by (job, instance, hw_id, hw_name) (
            hw_gpu_utilization_ratio{hw_gpu_task="general"} >= 0.99
            and ignoring (hw_gpu_task, hw_type)
            hw_power_watts < ignoring (hw_type, hw_limit_type) 0.3 * hwaccel_power_limit_watts{hw_limit_type="enforced"})

      - record: hwaccel:symptom
        labels: {reason: busy_at_low_power}
        expr: |
          group without (hw_model) (hwaccel:owner:info and on (job, instance, hw_id) hwaccel:spinning:info)
          or on (job, instance, hw_id) hwaccel:spinning:info

      - record: hwaccel:owner:busy_clock_hertz
        expr: |
          hwaccel:owner:info * on (job, instance, hw_id) group_left () max by (job, instance, hw_id) (
            hwaccel_clock_current_hertz{hwaccel_clock_domain="graphics"}
            and ignoring (hwaccel_clock_domain, hw_gpu_task) hw_gpu_utilization_ratio{hw_gpu_task="general"} >= 0.8)

      - record: hwaccel:symptom
        labels: {reason: straggler}
        expr: |
          group without (hw_model) (
            hwaccel:owner:busy_clock_hertz < on (hw_model, k8s_namespace_name, k8s_pod_name, slurm_job_id) group_left ()
            0.8 * quantile by (hw_model, k8s_namespace_name, k8s_pod_name, slurm_job_id) (0.5, hwaccel:owner:busy_clock_hertz))

      - alert: HwaccelJobStalled
        expr: hwaccel:symptom{reason=~"busy_at_low_power|straggler"}
        for: 10m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ $labels.hw_name }} on {{ $labels.instance }} holds up
            {{ if $labels.k8s_pod_name }}pod {{ $labels.k8s_namespace_name }}/{{ $labels.k8s_pod_name }}
            {{- else if $labels.slurm_job_id }}job {{ $labels.slurm_job_id }}{{ else }}its job{{ end }}: {{ $labels.reason }}
          runbook_url: docs/alerts.md#hwacceljobstalled

      # 10. The node as a whole

      # Pushed metrics have no `up`. A node is forgotten after an hour of silence.
      - record: hwaccel:symptom
        labels: {reason: silent}
        expr: |
          group by (job, instance) (present_over_time(hwaccel:last_report:timestamp_seconds[1h]))
          unless on (job, instance) present_over_time(hwaccel_source_up[1m])

      - record: hwaccel:symptom
        labels: {reason: source_down}
        expr: |
          group by (job, instance, hwaccel_source_name) (
            hwaccel_source_up == 0
            and timestamp(hwaccel_source_up) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)

      - record: hwaccel:symptom
        labels: {reason: no_driver}
        expr: group by (job, instance, hw_id, hw_name) (hwaccel:unmonitored:info{hwaccel_unmonitored_reason="no_driver"})

      - record: hwaccel:symptom
        labels: {reason: requirement_unmet}
        expr: |
          group by (job, instance, hwaccel_requirement_name) (
            hwaccel_requirement_status{hwaccel_requirement_field="overall", hwaccel_requirement_state="unsatisfied"} == 1)

      - alert: HwaccelNodeNotFit
        expr: hwaccel:symptom{reason=~"silent|source_down|no_driver|driver_reports_fault|requirement_unmet"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} is not fit for work, or not observed: {{ $labels.reason }}
            {{- with or $labels.hw_name $labels.hwaccel_source_name $labels.hwaccel_requirement_name }} ({{ . }}){{ end }}
          runbook_url: docs/alerts.md#hwaccelnodenotfit
