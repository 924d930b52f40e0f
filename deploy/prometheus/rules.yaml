# hwaccel's alerts, for metrics that are pushed over OTLP or scraped.
# docs/alerts.md is the runbook, and `promtool test rules rules_test.yaml` the test.
#
# Each condition is recorded as hwaccel:symptom{reason="..."}, and each alert
# picks its reasons. The order matters, so all rules share one group.
#
# `make generate` writes each description and action,
# hwaccel:evidence:info and the list in HwaccelOtherFault, from the catalog of faults and the runbook.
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

      # The ports that accelerators should use. No alert reads these two, but dashboards may.
      - record: hwaccel:compute_port:info
        expr: |
          group by (job, instance, hw_id) (label_replace(
            hwaccel_affinity_info{hwaccel_affinity_preferred="true", hw_name!~"numa.*"}, "hw_id", "$1", "hwaccel_nic_id", "(.+)"))

      - record: hwaccel:compute_port:bandwidth_bytes_per_second
        expr: |
          max by (job, instance, hw_id, hw_name, hw_model, hwaccel_link_kind) (
            hw_network_bandwidth_limit_bytes_per_second and on (job, instance, hw_id) hwaccel:compute_port:info)

      # Nodes that have just stopped reporting, as when the collector restarts.
      - record: hwaccel:away:info
        expr: present_over_time(hwaccel:last_report:timestamp_seconds[5m]) unless hwaccel:last_report:timestamp_seconds

      # The node's own verdicts. They stand while it is away, so that their alerts go on firing.
      - record: hwaccel:verdict:info
        expr: |
          group by (job, instance, hw_id, hw_name, reason) (
            label_replace(
              timestamp(hwaccel_fault) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds,
              "reason", "$1", "hwaccel_fault_reason", "(.+)")
            or label_replace(hwaccel_node_status{hwaccel_node_state=~"unhealthy|unknown"} == 1, "reason", "$1", "hwaccel_node_state", "(.+)")
            or hwaccel:verdict:info and on (job, instance) hwaccel:away:info)

      # What an operator has silenced. The node leaves out a silence whose fault has got worse.
      - record: hwaccel:silence:info
        expr: |
          group by (job, instance, hw_id, reason) (
            label_replace(
              timestamp(hwaccel_silence_end_time_seconds) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds,
              "reason", "$1", "hwaccel_fault_reason", "(.+)")
            or hwaccel:silence:info and on (job, instance) hwaccel:away:info)

      - record: hwaccel:silenced:info
        expr: hwaccel:verdict:info and on (job, instance, hw_id, reason) hwaccel:silence:info

      # A driver that has failed also leaves its node unknown, and its source down.
      - record: hwaccel:silenced_driver:info
        expr: |
          group by (job, instance, hwaccel_source_name) (label_replace(
            hwaccel:silenced:info{reason=~"driver_unresponsive|driver_mismatch"}, "hwaccel_source_name", "$1", "hw_name", "(.+)"))

      # A disk that is gone pages only through the node's verdict, which knows whether it is needed.
      - record: hwaccel:disk_gone:info
        expr: |
          hwaccel:verdict:info{reason=~"lost|unresponsive"}
          and on (job, instance, hw_id) (hw_status{hw_type="physical_disk", hw_state="failed"} or hwaccel:disk_gone:info)

      # A fault that follows from another of its device has no alert of its own.
      - record: hwaccel:evidence:info
        expr: |
          hwaccel:verdict:info{reason="reset_required"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"fatal_error|lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="fatal_error"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="remap_pending"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"fatal_error|reset_required|lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="repair_pending"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"fatal_error|reset_required|lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="uncorrected_errors"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"remap_pending|fatal_error|reset_required|lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="contained_errors"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"remap_pending|uncorrected_errors|fatal_error|reset_required|lost|remap_failed|memory_unrepairable"}
          or hwaccel:verdict:info{reason="pcie_speed"} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"baseline_mismatch"}

      - record: hwaccel:symptom
        expr: |
          (hwaccel:verdict:info unless hwaccel:disk_gone:info unless hwaccel:evidence:info unless hwaccel:silenced:info
            unless (hwaccel:verdict:info{reason="unknown"} and on (job, instance) hwaccel:silenced_driver:info))
          or label_replace(hwaccel:disk_gone:info unless hwaccel:silenced:info, "reason", "disk_$1", "reason", "(.+)")
          or group by (job, instance, hw_id, hw_name, reason) (label_replace(
            hwaccel:unmonitored:info{hwaccel_unmonitored_reason=~"no_driver|driver_silent|no_library"}
            unless (hwaccel:unmonitored:info{hwaccel_unmonitored_reason="driver_silent"} and on (job, instance) hwaccel:silenced_driver:info),
            "reason", "$1", "hwaccel_unmonitored_reason", "(.+)"))

      - record: hwaccel:cause:info
        expr: |
          group by (job, instance, hw_id, hw_name, hwaccel_fault_reason) (
            timestamp(hwaccel_node_cause) >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)

      # The verdict on the node

      # This is an incident's one page. The node has already waited for health.raise_after.
      - alert: HwaccelNodeUnhealthy
        expr: hwaccel:symptom{reason="unhealthy"}
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.instance }} is unhealthy
            {{- $causes := printf "last_over_time(hwaccel:cause:info{job=%q, instance=%q}[1m])" $labels.job $labels.instance }}
            {{- range $i, $c := query $causes | sortByLabel "hwaccel_fault_reason" | sortByLabel "hw_name" }}
            {{- if $i }},{{ else }}:{{ end }} {{ $c.Labels.hw_name }} {{ $c.Labels.hwaccel_fault_reason }}{{ end }}
          description: |-
            {{ if eq $labels.reason "unhealthy" }}The node's own verdict is that it should take no new work.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "unhealthy" }}Cordon the node. `hwaccel health` there gives each fault's evidence and remedy.
            {{- end }}
          # Not a label, or a change of owner would end the alert. A fault often ends the
          # job, so this looks back. What is no accelerator affects every job on the node.
          affected: &affected >-
            {{ $on := printf "job=%q, instance=%q" $labels.job $labels.instance }}
            {{- if match "^[gnt]pu[0-9]+$" $labels.hw_name }}{{ $on = printf "%s, hw_name=%q" $on $labels.hw_name }}{{ end }}
            {{- $owners := printf "group by (k8s_namespace_name, k8s_pod_name, slurm_job_id) (last_over_time(hwaccel:owner:info{%s}[15m]))" $on }}
            {{- range $i, $o := query $owners | sortByLabel "slurm_job_id" | sortByLabel "k8s_pod_name" }}{{ if $i }}, {{ end }}
            {{- with $o.Labels.k8s_pod_name }}pod {{ $o.Labels.k8s_namespace_name }}/{{ . }}{{ else }}job {{ $o.Labels.slurm_job_id }}{{ end }}
            {{- else }}{{ or $labels.workload "no known pod or job" }}{{ end }}
          runbook_url: docs/alerts.md#hwaccelnodeunhealthy

      - alert: HwaccelNodeUnknown
        expr: hwaccel:symptom{reason="unknown"}
        for: 15m # a driver's upgrade takes a while
        labels: {severity: warning}
        annotations:
          summary: 'The health of {{ $labels.instance }} is unknown'
          description: |-
            {{ if eq $labels.reason "unknown" }}The collector cannot see enough of the node to give a verdict, so a fault may go unnoticed.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "unknown" }}Run `hwaccel health` on the node, which says what cannot be read.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelnodeunknown

      - alert: HwaccelAcceleratorUnreadable
        expr: hwaccel:symptom{reason=~"driver_silent|no_library"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} is on the bus, but cannot be read: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "driver_silent" }}The accelerator is on the PCI bus, and its whole driver does not answer.
            {{- else if eq $labels.reason "no_library" }}The accelerator is on the PCI bus, and the collector finds neither its vendor's library nor its program.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "driver_silent" }}Read the cause in the collector's log. After a driver's upgrade, reload the driver or restart the node.
            {{- else if eq $labels.reason "no_library" }}Give the collector the driver's files, or set `nvidia.library_path`.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelacceleratorunreadable

      # Missing devices

      # The count, recorded only when it rises and every half hour, so that a day of it is cheap to read.
      - record: hwaccel:accelerators:checkpoint
        expr: hwaccel:accelerators:count unless hwaccel:accelerators:count <= max_over_time(hwaccel:accelerators:checkpoint[30m])

      # A restarted collector cannot miss what it never saw, but Prometheus remembers.
      # Where the node has called an accelerator lost, that fault says when it is over.
      - record: hwaccel:symptom
        labels: {reason: fewer_accelerators}
        expr: |
          group by (job, instance) (hwaccel:accelerators:count < max_over_time(hwaccel:accelerators:checkpoint[1d]))
          unless on (job, instance) hwaccel:unmonitored:info{hwaccel_unmonitored_reason!="not_shown"}
          unless on (job, instance) present_over_time(hwaccel:verdict:info{reason="lost", hw_name=~"[gnt]pu[0-9]+"}[1d])
          unless on (job, instance) hwaccel:verdict:info{reason="unhealthy"}
          unless on (job, instance) hwaccel:silenced:info{reason=~"init_failed|gpu_start_failed|driver_unresponsive|driver_mismatch"}

      - alert: HwaccelDeviceMissing
        expr: hwaccel:symptom{reason=~"lost|unresponsive|driver_unresponsive|init_failed|fewer_accelerators"}
        for: 1m
        # A node that has forgotten its accelerator is healthy, and so does not page.
        labels: {severity: '{{ if eq $labels.reason "fewer_accelerators" }}critical{{ else }}warning{{ end }}'}
        annotations:
          summary: '{{ or $labels.hw_name "An accelerator" }} on {{ $labels.instance }} is missing: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "lost" }}The driver or the PCI bus says that the device is gone, its driver no longer lists it, or the node had it in an earlier boot.
            {{- else if eq $labels.reason "unresponsive" }}A read of the device is stuck, crashes its library, or fails so that no utilization, power, clock or temperature is left.
            {{- else if eq $labels.reason "driver_unresponsive" }}The vendor's driver is stuck, or gives only errors for each of several devices.
            {{- else if eq $labels.reason "init_failed" }}The kernel log says that the GPU failed to start (`RmInitAdapter failed`), and it does not answer.
            {{- else if eq $labels.reason "fewer_accelerators" }}The node reports fewer accelerators than at some time in the last day.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "lost" }}Drain and restart the node; have the device serviced if it stays away or goes again.
            {{- else if eq $labels.reason "unresponsive" }}Drain the node and reset the device.
            {{- else if eq $labels.reason "driver_unresponsive" }}Drain and restart the node; suspect the device that stalled first.
            {{- else if eq $labels.reason "init_failed" }}Read the kernel log, and restart the node; have the GPU serviced if it recurs.
            {{- else if eq $labels.reason "fewer_accelerators" }}Drain the node, and look for the device in `lspci` and `dmesg`.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwacceldevicemissing

      # Driver errors

      # By time, since increase() misses the first error: its series is born at 1.
      # An error that has led to a fault is left to that fault's alert, which ends with the repair.
      - record: hwaccel:symptom
        labels: {reason: driver_error}
        expr: |
          group by (job, instance, hw_id, hw_name, hwaccel_driver_error_kind, hwaccel_driver_error_code) (
            time() - hwaccel_driver_error_last_time_seconds{hwaccel_driver_error_blame="hardware"} < 15 * 60)
          unless on (job, instance, hw_id) present_over_time(hwaccel:verdict:info{
            reason=~"lost|fatal_error|reset_required|uncorrected_errors|contained_errors|memory_unrepairable|remap_failed|remap_pending|repair_pending"}[16m])

      - alert: HwaccelFatalDriverError
        expr: hwaccel:symptom{reason=~"driver_error|fatal_error|reset_required|driver_reports_failure"}
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.hw_name }} on {{ $labels.instance }} had a fatal error:
            {{ with $labels.hwaccel_driver_error_code }}{{ $labels.hwaccel_driver_error_kind }} {{ . }}{{ else }}{{ $labels.reason }}{{ end }}
          description: |-
            {{ if eq $labels.reason "reset_required" }}NVIDIA's driver asks for a reset or a reboot, or a Gaudi's status is `needs reset`.
            {{- else if eq $labels.reason "fatal_error" }}An Xid or SXid that needs a reset or a repair.
            {{- else if eq $labels.reason "driver_reports_failure" }}NVML reports insufficient power or an interrupt problem. A Gaudi is `disabled`, or has been `in reset` for 10 minutes. A Neuron device has an unhealthy component.
            {{- else if eq $labels.reason "driver_error" }}An Xid or SXid that is blamed on hardware came in the last 15 minutes.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "reset_required" }}Drain, and take the recovery action that `hwaccel.recovery.info` or `nvidia-smi -q` gives.
            {{- else if eq $labels.reason "fatal_error" }}Drain and reset the device, or restart the node; have the device serviced if it recurs.
            {{- else if eq $labels.reason "driver_reports_failure" }}Drain; read the collector's and the kernel's logs, and check the power cables.
            {{- else if eq $labels.reason "driver_error" }}Take the action that xid.md gives for the code.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelfataldrivererror

      # Memory

      - record: hwaccel:symptom
        labels: {reason: new_uncorrected_errors}
        expr: hwaccel:symptom{reason="uncorrected_errors"} unless hwaccel:verdict:info{reason="uncorrected_errors"} offset 15m

      - alert: HwaccelMemoryFailing
        expr: hwaccel:symptom{reason=~"uncorrected_errors|new_uncorrected_errors|remap_pending|remap_failed"}
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has failing memory: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "remap_failed" }}A bad row or page of memory could not be taken out of use.
            {{- else if eq $labels.reason "remap_pending" }}A bad row or page of memory will be taken out of use at the next reset.
            {{- else if eq $labels.reason "uncorrected_errors" }}The device has counted uncorrected errors in its memory or another block, and its driver does not say that they were contained. PCIe's do not count.
            {{- else if eq $labels.reason "new_uncorrected_errors" }}The fault `uncorrected_errors` began in the last 15 minutes.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "remap_failed" }}Drain, and have the device replaced.
            {{- else if eq $labels.reason "remap_pending" }}Drain and reset the device.
            {{- else if eq $labels.reason "uncorrected_errors" }}Drain, and restart jobs from an earlier checkpoint. Reset an NVIDIA GPU; for others, reload the driver or restart the node.
            {{- else if eq $labels.reason "new_uncorrected_errors" }}Restart jobs from an earlier checkpoint; have the device replaced if it recurs.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelmemoryfailing

      # Links between accelerators

      - alert: HwaccelInterconnectDegraded
        expr: hwaccel:symptom{reason=~"links_down|fabric_unhealthy|link_errors|link_recovery"}
        for: 5m # the fabric takes a while to form after a boot
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a degraded interconnect: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "fabric_unhealthy" }}The GPU's fabric state is `failed`, or it has not joined its fabric. Where Fabric Manager runs in a shared mode, a GPU may wait for its partition.
            {{- else if eq $labels.reason "links_down" }}The accelerator has fewer usable links than it had, or than three others of its model that are wired alike, or has none beside NVSwitches.
            {{- else if eq $labels.reason "link_errors" }}An error counter of the accelerator's links rose by more than 100 within 15 minutes.
            {{- else if eq $labels.reason "link_recovery" }}An NVLink had to be trained again within the last 15 minutes, which stalls its traffic.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "fabric_unhealthy" }}Check `nvidia-fabricmanager` and the switches; then drain, and reset all GPUs together.
            {{- else if eq $labels.reason "links_down" }}Drain, and reset all GPUs together.
            {{- else if eq $labels.reason "link_errors" }}Reset all GPUs together when no job needs them; have the board serviced if it recurs.
            {{- else if eq $labels.reason "link_recovery" }}Have the link serviced if it recurs.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelinterconnectdegraded

      # RDMA ports that are down or slow

      - alert: HwaccelPortDownOrSlow
        expr: hwaccel:symptom{reason=~"port_down|port_slow|bond_member_down|gid_missing|verbs_device_missing|adapter_missing"}
        for: 4m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_id }} on {{ $labels.instance }} is down or slow: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "port_down" }}A port is not up, although it was seen up, has a physical link, has counted a drop or received bytes, is a bond, or is an accelerator's own while most that are wired alike, and at least three, are up.
            {{- else if eq $labels.reason "port_slow" }}An accelerator's own port is slower than most that are wired alike, and than at least three; or an InfiniBand link has one lane where it had more, or three ports of its model have.
            {{- else if eq $labels.reason "bond_member_down" }}A RoCE bond is up, and one of its members is not.
            {{- else if eq $labels.reason "adapter_missing" }}An accelerator's own adapter is on the PCI bus, but has no driver or its driver has given it up, while three or more that are wired alike are up.
            {{- else if eq $labels.reason "verbs_device_missing" }}An adapter has no `uverbs` device, so that no program can open it, while another of its model has.
            {{- else if eq $labels.reason "gid_missing" }}An accelerator's own RoCE port is up and has no routable v2 GID, while most that are wired alike, and at least three, have one.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "port_down" }}Check the cable, the switch port and the subnet manager.
            {{- else if eq $labels.reason "port_slow" }}Reseat or replace the cable, and check the switch port's settings.
            {{- else if eq $labels.reason "bond_member_down" }}Check that member's cable and switch port.
            {{- else if eq $labels.reason "adapter_missing" }}Read the kernel log for the adapter's address. Drain and power-cycle the node; have the adapter replaced if it stays away.
            {{- else if eq $labels.reason "verbs_device_missing" }}Read the kernel log; drain the node, and reload the adapter's driver.
            {{- else if eq $labels.reason "gid_missing" }}Give its interface its IP address; if it has one, set the interface down and up.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelportdownorslow

      # RDMA ports that flap or count errors

      # It hides errors, and says nothing of the port now, so it is no fault.
      - record: hwaccel:symptom
        labels: {reason: counter_saturated}
        expr: |
          group by (job, instance, hw_id, hw_name) (
            timestamp(hwaccel_counter_saturated{
              error_type=~"link_downed|symbol_error|port_rcv_errors|link_error_recovery|local_link_integrity_errors"})
            >= on (job, instance) group_left () hwaccel:last_report:timestamp_seconds)
          and on (job, instance, hw_id) hw_network_up{hw_parent=""} == 1
          unless on (job, instance, hw_id) hwaccel:silence:info{reason=~"port_errors|port_flapping|port_keeps_dropping"}

      - alert: HwaccelPortFlappingOrDirty
        expr: hwaccel:symptom{reason=~"port_flapping|port_keeps_dropping|port_errors|port_timeouts|counter_saturated"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_id }} on {{ $labels.instance }} has an unsound link: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "port_flapping" }}A port went down twice within 15 minutes. Its `link_downed` counter shows the drops between two scrapes, where a rise by 2 is one drop. Drops during a boot do not count until the node has been healthy.
            {{- else if eq $labels.reason "port_keeps_dropping" }}A port's `link_downed` counter rose by 3 within 3 hours.
            {{- else if eq $labels.reason "port_errors" }}A port's counter of symbol, receive, recovery, integrity or CRC errors rose by more than 10 within 15 minutes, or its Ethernet link had more than 1e-12 errors for each bit after FEC.
            {{- else if eq $labels.reason "port_timeouts" }}A port's counter of acknowledgment timeouts rose by more than 1,000 within 15 minutes.
            {{- else if eq $labels.reason "counter_saturated" }}On a port that is up, a counter of errors or drops is stuck at its ceiling, and hides further ones.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "port_flapping" }}Clean or replace the cable.
            {{- else if eq $labels.reason "port_keeps_dropping" }}Clean or replace the cable, and then try another switch port.
            {{- else if eq $labels.reason "port_errors" }}Clean or replace the cable and its transceivers.
            {{- else if eq $labels.reason "port_timeouts" }}If many nodes have this, look for the peer or switch that they share; otherwise check the cable.
            {{- else if eq $labels.reason "counter_saturated" }}Reset the counters (`perfquery -R` on InfiniBand), and see whether they rise again.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelportflappingordirty

      # Heat and power

      - alert: HwaccelSlowdown
        expr: hwaccel:symptom{reason=~"hardware_slowdown|throttled|too_hot"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.hw_name }} on {{ $labels.instance }} is slowed by heat or its power supply: {{ $labels.reason }}
            {{- $active := printf `hwaccel_throttle_active{job=%q, instance=%q, hw_id=%q, hwaccel_throttle_reason=~"thermal|hw_.+"}` $labels.job $labels.instance $labels.hw_id }}
            {{- range printf "group by (hwaccel_throttle_reason) (max_over_time(%s[5m]) == 1)" $active | query | sortByLabel "hwaccel_throttle_reason" }}, {{ .Labels.hwaccel_throttle_reason }}{{ end }}
          description: |-
            {{ if eq $labels.reason "hardware_slowdown" }}`hw_thermal`, `hw_power_brake` or `hw_slowdown` is lowering the clocks. On NVIDIA, `hw_slowdown` alone must be seen twice in a row.
            {{- else if eq $labels.reason "throttled" }}`thermal`, `hw_slowdown`, `hw_thermal` or `hw_power_brake` has been lowering the clocks for a net 5 minutes.
            {{- else if eq $labels.reason "too_hot" }}For a net 5 minutes, a sensor has been at its slowdown limit, memory at its operating limit, an adapter or its transceiver at its critical limit, or macOS's thermal pressure heavy or critical. Or, for a net minute, a GPU has been at 80 °C or more, and 25 °C above an equally loaded one of its model.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "hardware_slowdown" }}Check cooling and power supplies.
            {{- else if eq $labels.reason "throttled" }}Check fans, airflow or coolant; for `hw_power_brake`, the power supplies.
            {{- else if eq $labels.reason "too_hot" }}Check fans, airflow or coolant: one hot device suggests its heat sink, and many suggest the room.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelslowdown

      # PCIe

      - alert: HwaccelPCIeDegraded
        expr: hwaccel:symptom{reason=~"pcie_width|pcie_speed|pcie_errors|pcie_path_width|pcie_path_speed"}
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a degraded PCIe link: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "pcie_width" }}The PCIe link has fewer lanes than it had, on bare metal also in an earlier boot; or than most of its model in such slots, three or more. Where a hypervisor hides the slot, all others of its model must agree.
            {{- else if eq $labels.reason "pcie_speed" }}For a minute, an accelerator that is at least 80% busy, a port that is up, or an NVMe drive has had a lower PCIe generation than it had before, or than most others of its model that are wired alike, three or more.
            {{- else if eq $labels.reason "pcie_errors" }}Within 15 minutes, an accelerator, adapter or NVMe drive, or a bridge above it, had an uncorrected PCIe error, or more than 100 replays or corrected errors.
            {{- else if eq $labels.reason "pcie_path_width" }}The uplink of a PCIe switch above the device, or an NVMe drive's own link, has fewer lanes than both of its ends have.
            {{- else if eq $labels.reason "pcie_path_speed" }}The uplink of a PCIe switch above the device runs at a lower generation than both of its ends can, and than the device's own link does.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "pcie_width" }}Restart the node; then have the card reseated.
            {{- else if eq $labels.reason "pcie_speed" }}If it lasts past the next boot, have the card reseated.
            {{- else if eq $labels.reason "pcie_errors" }}Have the card or its riser reseated. If `hwaccel health` names a bridge, start there.
            {{- else if eq $labels.reason "pcie_path_width" }}If it lasts past the next boot, have the switch board, riser or cable reseated.
            {{- else if eq $labels.reason "pcie_path_speed" }}Check the slot's speed in the firmware's settings. If it lasts past the next boot, have the switch board, riser or cable reseated.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelpciedegraded

      # Storage

      - alert: HwaccelDiskFault
        expr: hwaccel:symptom{reason=~"disk_failed|disk_resetting|disk_path_lost|disk_failing|disk_read_only|raid_degraded|raid_failed|disk_lost|disk_unresponsive"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a fault: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "disk_failed" }}The kernel has given up on a disk: its NVMe controller is `dead`, or its SCSI device `offline`.
            {{- else if eq $labels.reason "disk_read_only" }}An NVMe drive says that it has made its media read-only.
            {{- else if eq $labels.reason "disk_resetting" }}The kernel holds back a disk's reads and writes while it resets the controller or connects again.
            {{- else if eq $labels.reason "disk_path_lost" }}A disk with several paths has fewer usable ones than it has, or than it had.
            {{- else if eq $labels.reason "disk_failing" }}An NVMe drive warns that its reliability is degraded, or that its protection against power loss has failed.
            {{- else if eq $labels.reason "raid_degraded" }}A software RAID array or a Btrfs lacks a member, and still has all its data.
            {{- else if eq $labels.reason "raid_failed" }}A software RAID array or a Btrfs lacks more members than its level can bear, or the kernel calls it `broken`.
            {{- else if eq $labels.reason "disk_lost" }}A local disk is gone: it has the fault `lost`.
            {{- else if eq $labels.reason "disk_unresponsive" }}A read of the disk's state or sensor is stuck: it has the fault `unresponsive`.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "disk_failed" }}Read the kernel log, and restart the node; have the disk replaced if it recurs.
            {{- else if eq $labels.reason "disk_read_only" }}Drain, copy off what is needed, and have the drive replaced.
            {{- else if eq $labels.reason "disk_resetting" }}Read the kernel log; update the firmware or have the disk replaced if it recurs.
            {{- else if eq $labels.reason "disk_path_lost" }}Check the cable, the adapter and the target's port.
            {{- else if eq $labels.reason "disk_failing" }}It still works. Copy off what is needed, and plan its replacement.
            {{- else if eq $labels.reason "raid_degraded" }}Have the failed disk replaced, and add the new one with `mdadm` or `btrfs replace`.
            {{- else if eq $labels.reason "raid_failed" }}Drain, have the failed disks replaced, and make the array anew.
            {{- else if eq $labels.reason "disk_lost" }}Have it reseated or replaced. After removing it for good, run `hwaccel clear`.
            {{- else if eq $labels.reason "disk_unresponsive" }}Read the kernel log; have the disk replaced if it recurs.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwacceldiskfault

      - alert: HwaccelFileSystemFault
        expr: hwaccel:symptom{reason=~"filesystem_missing|filesystem_unresponsive|filesystem_failed|filesystem_read_only|filesystem_errors|filesystem_full"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_id }} on {{ $labels.instance }} has a fault: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "filesystem_missing" }}Nothing is mounted at a path in `filesystems.required`, or a mount that the node needed has not returned after a reboot.
            {{- else if eq $labels.reason "filesystem_unresponsive" }}A mount has not answered `statfs` for 10 seconds, or its server answers with an error such as a stale file handle.
            {{- else if eq $labels.reason "filesystem_failed" }}A file system is still mounted, but its block device is gone, or the kernel has shut it down.
            {{- else if eq $labels.reason "filesystem_read_only" }}The kernel has made a file system read-only after an error, or one that was writable has been remounted read-only.
            {{- else if eq $labels.reason "filesystem_errors" }}An ext4 file system has recorded errors since its last `fsck`.
            {{- else if eq $labels.reason "filesystem_full" }}A writable file system has 99% of its space or inodes in use.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "filesystem_missing" }}Mount it; its mount unit's log says why that failed.
            {{- else if eq $labels.reason "filesystem_unresponsive" }}If many nodes have this, check the server; otherwise check this node's network, and mount it again.
            {{- else if eq $labels.reason "filesystem_failed" }}Drain and unmount it; check the disk, and repair the file system.
            {{- else if eq $labels.reason "filesystem_read_only" }}Read the kernel log; after an error, drain, unmount it and run `fsck`.
            {{- else if eq $labels.reason "filesystem_errors" }}Run `fsck` on it at the next maintenance.
            {{- else if eq $labels.reason "filesystem_full" }}Delete what is no longer needed, such as the files of finished jobs.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelfilesystemfault

      # Jobs

      # The most that a GPU draws while it spins in a collective operation. No one part of the limit fits
      # all of NVIDIA's: a hung T4 draws 41 of 70 W, and a B300 works at 300 of 1100 W.
      - record: hwaccel:spinning_power:watts
        expr: |
          max by (job, instance, hw_id) (
            (60 + 0.2 * hwaccel_power_limit_watts{hw_limit_type="enforced"} < 0.7 * hwaccel_power_limit_watts{hw_limit_type="enforced"}
              or 0.7 * hwaccel_power_limit_watts{hw_limit_type="enforced"})
            and on (job, instance, hw_id) hwaccel_accelerator_info{hw_vendor="nvidia"}
            or 0.3 * hwaccel_power_limit_watts{hw_limit_type="enforced"})
          or 25 * group by (job, instance, hw_id) (hwaccel_accelerator_info{hw_model=~".*GB10"})

      # Any sign of work since the last evaluation ends the spell, so short waits do not add up to a hang.
      - record: hwaccel:spinning:info
        expr: |
          group by (job, instance, hw_id, hw_name) (
            hw_gpu_utilization_ratio{hw_gpu_task="general"} >= 0.95
            and on (job, instance, hw_id) hw_power_watts < on (job, instance, hw_id) group_left () hwaccel:spinning_power:watts
            unless on (job, instance, hw_id) max_over_time(hw_power_watts[1m]) >= on (job, instance, hw_id) group_left () hwaccel:spinning_power:watts
            unless on (job, instance, hw_id) max_over_time(hwaccel_memory_bus_utilization_ratio[1m]) >= 0.02)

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

      # Hangs. A job's GPUs spin while they wait for one rank, so the alert names that rank and not them.
      # internal/fleet/hang.go decides the same for `hwaccel fleet --job`.

      - record: hwaccel:spinning:start_time_seconds
        expr: |
          min by (job, instance, hw_id, hw_name) (
            hwaccel:spinning:start_time_seconds and hwaccel:spinning:info or time() * hwaccel:spinning:info)

      # 1 for an accelerator that a job holds, and 0 for one that it held in the last 15 minutes.
      # The label workload names the whole job, as in job_rules.yaml.
      - record: hwaccel:rank:held
        expr: |
          max by (job, workload, k8s_namespace_name, k8s_pod_name, slurm_job_id, instance, hw_id, hw_name, hw_model) (
            label_replace(label_replace(label_replace(label_join(
              timestamp(hwaccel_workload_info{hw_name=~"[gnt]pu[0-9]+", hw_parent=""})
                >= bool on (job, instance) group_left () (hwaccel:last_report:timestamp_seconds > time() - 60)
              or 0 * last_over_time(hwaccel_workload_info{hw_name=~"[gnt]pu[0-9]+", hw_parent=""}[15m]),
              "workload", "/", "k8s_namespace_name", "hwaccel_workload_job_kind", "hwaccel_workload_job_name", "k8s_pod_name"),
              "workload", "$1", "workload", "([^/]+/[^/]+/[^/]+)/.*"),
              "workload", "$1/$2", "workload", "([^/]+)///(.+)"),
              "workload", "slurm/$1", "slurm_job_id", "(.+)"))

      # The GPUs of a node that have no known owner count as one job, which has the node's name.
      - record: hwaccel:rank:spin_start_time_seconds
        expr: |
          (hwaccel:rank:held == 1) * on (job, instance, hw_id) group_left () min by (job, instance, hw_id) (hwaccel:spinning:start_time_seconds)
          or label_replace(hwaccel:spinning:start_time_seconds unless on (job, instance, hw_id) hwaccel:owner:info, "workload", "$1", "instance", "(.*)")

      # The ranks of each job in which one spins. A server's pods do not wait for each other.
      - record: hwaccel:hang:rank
        expr: |
          hwaccel:rank:held{workload!~".+/(Deployment|ReplicaSet|StatefulSet|DaemonSet|LeaderWorkerSet|RayCluster)/.+"}
            and on (job, workload) hwaccel:rank:spin_start_time_seconds
          or hwaccel:rank:held and on (job, workload, k8s_pod_name) hwaccel:rank:spin_start_time_seconds
          or group without () (hwaccel:rank:spin_start_time_seconds)

      - record: hwaccel:hang:idle
        expr: hwaccel:hang:rank == 1 and on (job, instance, hw_id) hw_gpu_utilization_ratio{hw_gpu_task="general"} < 0.05

      # Jobs run beside a silenced fault for days. As a sign it would outrank the culprit of each of their hangs.
      - record: hwaccel:hang:fault
        expr: hwaccel:verdict:info{hw_id!=""} unless hwaccel:silenced:info

      # Each sign that a rank is the one that the others wait for. The lowest value is the strongest.
      - record: hwaccel:hang:suspect
        labels: {culprit: lost}
        expr: |
          1 * group without () (
            hwaccel:hang:rank and on (job, instance, hw_id) hwaccel:verdict:info{reason=~"lost|unresponsive"}
            or hwaccel:hang:rank and on (job, instance) hwaccel:verdict:info{reason="driver_unresponsive"})

      - record: hwaccel:hang:suspect
        labels: {culprit: failed}
        expr: |
          2 * group without () (
            hwaccel:hang:rank and on (job, instance, hw_id) hwaccel:hang:fault{reason=~"fatal_error|reset_required|driver_reports_failure|uncorrected_errors"})

      - record: hwaccel:hang:suspect
        labels: {culprit: link_down}
        expr: |
          3 * group without () (
            hwaccel:hang:rank == 1 and on (job, instance, hw_id) hwaccel:hang:fault{reason=~"links_down|no_links|fabric_unhealthy"}
            or hwaccel:hang:rank == 1 and on (job, instance, hw_id) (
              hwaccel_affinity_info{hwaccel_affinity_preferred="true"} and on (job, instance, hwaccel_nic_id) label_replace(
                hwaccel:hang:fault{reason=~"lost|port_down|port_flapping|adapter_firmware_failed"}, "hwaccel_nic_id", "$1", "hw_id", "(.+)")))

      - record: hwaccel:hang:suspect
        labels: {culprit: idle}
        expr: |
          4 * group without () (
            hwaccel:hang:idle unless on (job, instance, hw_id) hw_gpu_memory_usage_bytes <= 256 * 2^20)

      - record: hwaccel:hang:suspect
        labels: {culprit: silent}
        expr: |
          5 * group without () (
            hwaccel:hang:rank unless on (job, instance) hwaccel:last_report:timestamp_seconds > time() - 60)

      - record: hwaccel:hang:suspect
        labels: {culprit: exited}
        expr: |
          6 * group without () (
            hwaccel:hang:rank == 0 unless on (job, workload, instance, hw_id) hwaccel:hang:rank == 1
            unless on (job, instance) hwaccel_source_up{hwaccel_source_name=~"kubelet|slurm"} == 0)

      - record: hwaccel:hang:clock_hertz
        expr: (hwaccel:hang:rank == 1) * on (job, instance, hw_id) group_left () max by (job, instance, hw_id) (hwaccel:owner:busy_clock_hertz)

      - record: hwaccel:hang:suspect
        labels: {culprit: throttled}
        expr: |
          7 * group without () (
            hwaccel:hang:rank == 1 and on (job, instance, hw_id) hwaccel_throttle_active{hwaccel_throttle_reason=~"thermal|hw_.+"} == 1
            or hwaccel:hang:clock_hertz < on (job, workload, hw_model) group_left ()
              0.8 * quantile by (job, workload, hw_model) (0.5, hwaccel:hang:clock_hertz))

      - record: hwaccel:hang:suspect
        labels: {culprit: empty}
        expr: |
          8 * group without () (
            hwaccel:hang:idle unless on (job, instance, hw_id) hwaccel:hang:suspect{culprit="idle"})

      # Not port_timeouts, which the ranks that wait count too.
      - record: hwaccel:hang:suspect
        labels: {culprit: link_degraded}
        expr: |
          9 * group without () (
            hwaccel:hang:rank == 1 and on (job, instance, hw_id) hwaccel:hang:fault{reason=~"link_errors|link_recovery|link_bit_errors|pcie_errors|pcie_width"}
            or hwaccel:hang:rank == 1 and on (job, instance, hw_id) (
              hwaccel_affinity_info{hwaccel_affinity_preferred="true"} and on (job, instance, hwaccel_nic_id) label_replace(
                hwaccel:hang:fault{reason=~"port_errors|port_slow|port_keeps_dropping|bond_member_down"}, "hwaccel_nic_id", "$1", "hw_id", "(.+)")))

      - record: hwaccel:hang:suspect
        labels: {culprit: port_down}
        expr: |
          10 * group without () (
            hwaccel:hang:rank == 1 and on (job, instance) (
              hwaccel:hang:fault{reason=~"port_down|adapter_missing"} or hwaccel:hang:fault{reason="lost", hw_id=~".+:[0-9]+"}))

      - record: hwaccel:hang:suspect
        labels: {culprit: busy}
        expr: |
          11 * group without () (
            (hwaccel:hang:rank == 1 unless hwaccel:hang:idle) and on (job, instance, hw_id) hwaccel_memory_bus_utilization_ratio >= 0.02)

      # A GPU that spins alone, as its job's only one or beside several that work, waits for nobody.
      - record: hwaccel:hang:start_time_seconds
        expr: |
          min by (job, workload) (hwaccel:rank:spin_start_time_seconds) and (
            count by (job, workload) (hwaccel:hang:rank) > 1 unless (
              count by (job, workload) (hwaccel:rank:spin_start_time_seconds) == 1
              and count by (job, workload) (hwaccel:hang:suspect{culprit="busy"}) > 1)
            or hwaccel:hang:settled)

      # After 5 minutes a hang keeps its culprit, or a flickering sign would start the alert's wait again and again.
      - record: hwaccel:hang:settled
        expr: time() - hwaccel:hang:start_time_seconds >= 5 * 60

      # A sign stands out on at most half of the ranks, or a quarter if they are of several workers.
      # Half of them may be empty because the job never used them. Where most ranks work, they wait for none.
      - record: hwaccel:hang:sign
        expr: |
          min by (job, workload, culprit) (hwaccel:hang:suspect)
          and 2 * count by (job, workload, culprit) (hwaccel:hang:suspect)
            * clamp_max(count by (job, workload, culprit) (group by (job, workload, culprit, instance, k8s_pod_name) (hwaccel:hang:suspect)), 2)
            <= on (job, workload) group_left () count by (job, workload) (hwaccel:hang:rank)
          unless 2 * count by (job, workload, culprit) (hwaccel:hang:suspect{culprit="empty"})
            >= on (job, workload) group_left () count by (job, workload) (hwaccel:hang:rank)
          unless on (job, workload) count by (job, workload) (hwaccel:hang:suspect{culprit="busy"})
            > count by (job, workload) (hwaccel:rank:spin_start_time_seconds)

      # The ranks with the strongest sign that stands out, or else each worker with culprit="none".
      - record: hwaccel:hang:culprit
        expr: |
          (hwaccel:hang:culprit and on (job, workload) hwaccel:hang:settled
            or on (job, workload) group without (hw_model) (
              hwaccel:hang:suspect and on (job, workload, culprit) bottomk by (job, workload) (1, hwaccel:hang:sign))
            or on (job, workload) label_replace(group without (hw_id, hw_name, hw_model) (hwaccel:hang:rank), "culprit", "none", "", ""))
          and on (job, workload) hwaccel:hang:start_time_seconds

      # One series for each hang. It has the labels that its culprits share: a device's, a worker's or the job's.
      - record: hwaccel:hang:info
        labels: {reason: busy_at_low_power}
        expr: |
          label_replace(
            hwaccel:hang:culprit and on (job, workload) count by (job, workload) (hwaccel:hang:culprit) == 1
            or on (job, workload) group without (hw_id, hw_name) (hwaccel:hang:culprit)
              and on (job, workload) count by (job, workload) (group without (hw_id, hw_name) (hwaccel:hang:culprit)) == 1
            or on (job, workload) group without (hw_id, hw_name, instance, k8s_pod_name) (hwaccel:hang:culprit),
            "workload", "", "workload", "[^/]*")

      # A shorter wait must not interrupt the alerts about a slow GPU or worker, which may be its cause.
      - record: hwaccel:hang:worker
        expr: |
          group by (job, instance, k8s_namespace_name, k8s_pod_name, slurm_job_id) (hwaccel:hang:rank and on (job, workload) hwaccel:hang:settled)

      - alert: HwaccelJobStalled
        expr: hwaccel:symptom{reason=~"busy_at_low_power|straggler"}
          unless on (job, instance, k8s_namespace_name, k8s_pod_name, slurm_job_id) hwaccel:hang:worker
          unless on (job, instance, hw_id) (hwaccel:rank:spin_start_time_seconds and on (job, workload) hwaccel:hang:start_time_seconds)
          or hwaccel:hang:info
        for: 10m
        # Dashboards select alerts by instance, so a hang that is no one node's has the job's name there.
        labels: {severity: info, instance: '{{ or $labels.instance $labels.workload }}'}
        annotations:
          summary: >-
            {{ $job := or $labels.workload "its job" }}
            {{- if and $labels.k8s_pod_name (not $labels.culprit) }}{{ $job = printf "pod %s/%s" $labels.k8s_namespace_name $labels.k8s_pod_name }}
            {{- else if $labels.slurm_job_id }}{{ $job = print "job " $labels.slurm_job_id }}{{ end }}
            {{- if eq $labels.culprit "none" }}
            {{- if $labels.workload }}{{ $job }}{{ else }}An unknown job on {{ $labels.instance }}{{ end }} hangs, and no culprit stands out
            {{- else if $labels.hw_name }}{{ $labels.hw_name }} on {{ $labels.instance }} holds up {{ $job }}: {{ or $labels.culprit $labels.reason }}
            {{- else }}
            {{- $culprits := printf "hwaccel:hang:culprit{job=%q, workload=%q}" $labels.job (or $labels.workload $labels.instance) | query }}
            {{- range $i, $c := $culprits | sortByLabel "hw_name" | sortByLabel "instance" }}
            {{- if lt $i 8 }}{{ if $i }}, {{ end }}{{ $c.Labels.hw_name }}{{ if not $labels.instance }} on {{ $c.Labels.instance }}{{ end }}
            {{- else if eq $i 8 }} and more{{ end }}{{ end }}
            {{- with $labels.instance }} on {{ . }}{{ end }} hold up {{ $job }}: {{ $labels.culprit }}
            {{- end }}
            {{- if and $labels.instance (match "^(failed|link_.*|port_down)$" $labels.culprit) }}
            {{- range printf "hwaccel:verdict:info{job=%q, instance=%q, hw_name!=''}" $labels.job $labels.instance | query | sortByLabel "reason" | sortByLabel "hw_name" }}
            {{- printf ", %s %s" .Labels.hw_name .Labels.reason }}{{ end }}{{ end }}
          description: |-
            {{ if eq $labels.reason "busy_at_low_power" }}The GPU is at least 95% busy, with a quiet memory bus and a low draw, as one that hangs in a collective operation is. A light job that stays in the cache looks the same.
            {{- else if eq $labels.reason "straggler" }}The GPU is at least 80% busy, and its clock is below 80% of the median of the busy GPUs of its model in the same pod or Slurm job.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "busy_at_low_power" }}Look for another alert on the job's nodes, since one failed device stalls all ranks. If there is none, tell the job's owner.
            {{- else if eq $labels.reason "straggler" }}Check its cooling, its power limit and its clock settings.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwacceljobstalled

      # The host, and the kernel log

      - alert: HwaccelHostFault
        expr: hwaccel:symptom{reason=~"host_memory_errors|memory_failure|cpu_throttled|kernel_oops|kernel_lockup"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The host of {{ $labels.instance }} has a fault: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "host_memory_errors" }}EDAC has counted an uncorrected error in the host's memory.
            {{- else if eq $labels.reason "memory_failure" }}Within the last day, the kernel dealt with a page of memory that had an uncorrected error.
            {{- else if eq $labels.reason "cpu_throttled" }}Within 15 minutes, an Intel CPU package was throttled for its heat for more than 10 s, or more than 1,000 times where the kernel gives no time.
            {{- else if eq $labels.reason "kernel_oops" }}The kernel has had an oops, and may hold locks or memory that it never gives back.
            {{- else if eq $labels.reason "kernel_lockup" }}Within the last hour, a CPU was stuck in the kernel. A virtual machine that is paused logs this too.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "host_memory_errors" }}Drain; find the memory module in the kernel's or the BMC's log, and have it replaced.
            {{- else if eq $labels.reason "memory_failure" }}The kernel uses that page no more. If it recurs, find the memory module in the kernel's or the BMC's log.
            {{- else if eq $labels.reason "cpu_throttled" }}Check fans, airflow or coolant, and the CPU's heat sink.
            {{- else if eq $labels.reason "kernel_oops" }}Save the kernel log, and look for a fix to the kernel or the driver that it names.
            {{- else if eq $labels.reason "kernel_lockup" }}Read the stack in the kernel log, and look for a fix to the kernel or the driver that it names.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelhostfault

      - alert: HwaccelKernelLoggedFault
        expr: hwaccel:symptom{reason=~"nvlink_detection_failed|gpu_reset|gpu_start_failed|ras_error|bad_page_limit|task_blocked|adapter_firmware_failed|adapter_firmware_slow|adapter_queue_stalls|module_overheated|disk_io_errors|filesystem_shut_down|nfs_server_silent"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The kernel of {{ $labels.instance }} logs a fault of {{ $labels.hw_name }}: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "gpu_reset" }}AMD's driver began to reset the GPU within the last 15 minutes, which ends the work on it.
            {{- else if eq $labels.reason "gpu_start_failed" }}AMD's driver logs that the GPU did not start, at its load or after a reset.
            {{- else if eq $labels.reason "ras_error" }}Within the last hour, an AMD GPU had a fatal hardware error, or read data that was marked as corrupt.
            {{- else if eq $labels.reason "bad_page_limit" }}An AMD GPU has retired as many pages as its driver allows, and may be refused at the next boot.
            {{- else if eq $labels.reason "nvlink_detection_failed" }}NVIDIA's driver logs that it cannot find out which NVLinks have a peer. The line names no GPU, so the host has the fault.
            {{- else if eq $labels.reason "module_overheated" }}mlx5 logs an error of a transceiver for its high temperature.
            {{- else if eq $labels.reason "task_blocked" }}The kernel logs that a process which holds the accelerator is blocked in the kernel, by default for 2 minutes.
            {{- else if eq $labels.reason "adapter_firmware_failed" }}mlx5 logs that an adapter's firmware has had an unrecoverable error, or that its recovery has failed.
            {{- else if eq $labels.reason "adapter_firmware_slow" }}Within the last hour, mlx5 logged that an adapter's firmware left a command unanswered, or missed its heartbeat.
            {{- else if eq $labels.reason "adapter_queue_stalls" }}A network adapter's transmit or receive queue timed out 3 times within an hour.
            {{- else if eq $labels.reason "disk_io_errors" }}Within the last 15 minutes, a read, write or flush of a disk failed.
            {{- else if eq $labels.reason "filesystem_shut_down" }}After an error, ext4 has made a file system read-only, or XFS has shut one down.
            {{- else if eq $labels.reason "nfs_server_silent" }}The kernel logs that an NFS server is not responding.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "gpu_reset" }}Restart the job; have the GPU serviced if it recurs under different jobs.
            {{- else if eq $labels.reason "gpu_start_failed" }}Drain and restart the node; have the GPU serviced if it recurs.
            {{- else if eq $labels.reason "ras_error" }}Restart jobs from an earlier checkpoint; have the GPU serviced if it recurs.
            {{- else if eq $labels.reason "bad_page_limit" }}Drain, and have the GPU replaced.
            {{- else if eq $labels.reason "nvlink_detection_failed" }}Drain and restart the node; if it had been up for two months, upgrade the driver.
            {{- else if eq $labels.reason "module_overheated" }}Check the airflow at the adapter; then replace the transceiver.
            {{- else if eq $labels.reason "task_blocked" }}Read its stack in the kernel log: a file system or a driver is stuck.
            {{- else if eq $labels.reason "adapter_firmware_failed" }}Drain and restart the node; then update the firmware, or have the adapter replaced.
            {{- else if eq $labels.reason "adapter_firmware_slow" }}Read the kernel log, and update the firmware if it recurs.
            {{- else if eq $labels.reason "adapter_queue_stalls" }}Look for a storm of pause frames, and check the adapter's firmware.
            {{- else if eq $labels.reason "disk_io_errors" }}Check the disk's SMART data and its paths; have it replaced if it recurs.
            {{- else if eq $labels.reason "filesystem_shut_down" }}Unmount it, check it and the disk below it, and mount it again.
            {{- else if eq $labels.reason "nfs_server_silent" }}If many nodes have this, check the server; otherwise this node's network.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelkernelloggedfault

      # The node as a whole

      # Pushed metrics have no `up`. A node is forgotten after an hour of silence.
      - record: hwaccel:symptom
        labels: {reason: silent}
        expr: group by (job, instance) (time() - last_over_time(hwaccel:last_report:timestamp_seconds[1h]) >= 60)

      - record: hwaccel:symptom
        labels: {reason: source_down}
        expr: group by (job, instance, hwaccel_source_name) (last_over_time(hwaccel_source_up[1m]) == 0) unless hwaccel:silenced_driver:info

      - record: hwaccel:requirement_unmet:info
        expr: |
          group by (job, instance, hwaccel_requirement_name) (
            hwaccel_requirement_status{hwaccel_requirement_field="overall", hwaccel_requirement_state="unsatisfied"} == 1)

      # No metric names health.requirement. Where only one is unmet, the silence is for that one.
      - record: hwaccel:symptom
        labels: {reason: requirement_unmet}
        expr: |
          hwaccel:requirement_unmet:info unless on (job, instance) (
            count by (job, instance) (hwaccel:requirement_unmet:info) == 1 and on (job, instance) hwaccel:silenced:info{reason="requirement_unsatisfied"})

      - alert: HwaccelNodeNotFit
        expr: hwaccel:symptom{reason=~"silent|source_down|no_driver|driver_reports_fault|repeat_offender|requirement_unsatisfied|baseline_mismatch|requirement_unmet"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.instance }} is not fit for work, or not observed: {{ $labels.reason }}
            {{- with or $labels.hw_name $labels.hwaccel_source_name $labels.hwaccel_requirement_name }} ({{ . }}){{ end }}
          description: |-
            {{ if eq $labels.reason "repeat_offender" }}The same hardware fault took the node out in `health.repeat_limit` boots within `health.repeat_window`.
            {{- else if eq $labels.reason "requirement_unsatisfied" }}The node does not meet `health.requirement`. This is a fault of the node, and of no device.
            {{- else if eq $labels.reason "driver_reports_fault" }}NVIDIA: a corrupted InfoROM, or the recovery action `drain_p2p` or `recover_imex_domain`. Gaudi: `in reset`, as after a job's hang.
            {{- else if eq $labels.reason "baseline_mismatch" }}The device is slower or smaller than `health.baseline` says. The host has the fault for devices that are missing, and for its own memory and CPUs.
            {{- else if eq $labels.reason "silent" }}The node has sent no report for a minute.
            {{- else if eq $labels.reason "source_down" }}The source in `hwaccel_source_name` fails or is late, for example a whole driver.
            {{- else if eq $labels.reason "no_driver" }}An accelerator on the PCI bus has no kernel driver.
            {{- else if eq $labels.reason "requirement_unmet" }}The node fails the entry of `requirements` in `hwaccel_requirement_name`.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "repeat_offender" }}Have the device serviced, and then run `hwaccel clear`.
            {{- else if eq $labels.reason "requirement_unsatisfied" }}Run `hwaccel check` to see what is missing.
            {{- else if eq $labels.reason "driver_reports_fault" }}For `recover_imex_domain`, restart IMEX. For `drain_p2p`, restart the jobs that use NVLink. For an InfoROM, ask the vendor to flash it.
            {{- else if eq $labels.reason "baseline_mismatch" }}Run `hwaccel baseline diff`. Drain, and have the hardware serviced; if it is meant to be so, change the baseline.
            {{- else if eq $labels.reason "silent" }}Check the node, the collector and the path to Prometheus.
            {{- else if eq $labels.reason "source_down" }}Read the cause in the collector's log, after "Source failed".
            {{- else if eq $labels.reason "no_driver" }}Install or load the driver.
            {{- else if eq $labels.reason "requirement_unmet" }}See which field in `hwaccel_requirement_status`.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelnodenotfit

      # Any other fault, so that a newer collector's reasons alert too

      - alert: HwaccelOtherFault
        expr: hwaccel:symptom{reason!~"unhealthy|unknown|driver_silent|no_library|lost|unresponsive|driver_unresponsive|init_failed|fewer_accelerators|driver_error|fatal_error|reset_required|driver_reports_failure|uncorrected_errors|new_uncorrected_errors|remap_pending|remap_failed|links_down|fabric_unhealthy|link_errors|link_recovery|port_down|port_slow|bond_member_down|gid_missing|verbs_device_missing|adapter_missing|port_flapping|port_keeps_dropping|port_errors|port_timeouts|counter_saturated|hardware_slowdown|throttled|too_hot|pcie_width|pcie_speed|pcie_errors|pcie_path_width|pcie_path_speed|disk_failed|disk_resetting|disk_path_lost|disk_failing|disk_read_only|raid_degraded|raid_failed|disk_lost|disk_unresponsive|filesystem_missing|filesystem_unresponsive|filesystem_failed|filesystem_read_only|filesystem_errors|filesystem_full|busy_at_low_power|straggler|host_memory_errors|memory_failure|cpu_throttled|kernel_oops|kernel_lockup|nvlink_detection_failed|gpu_reset|gpu_start_failed|ras_error|bad_page_limit|task_blocked|adapter_firmware_failed|adapter_firmware_slow|adapter_queue_stalls|module_overheated|disk_io_errors|filesystem_shut_down|nfs_server_silent|silent|source_down|no_driver|driver_reports_fault|repeat_offender|requirement_unsatisfied|baseline_mismatch|requirement_unmet"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.hw_name }} on {{ $labels.instance }} has a fault: {{ $labels.reason }}'
          description: |-
            {{ if eq $labels.reason "driver_mismatch" }}The host's NVIDIA library has another version than the loaded kernel module, so no new program can use a GPU.
            {{- else if eq $labels.reason "unlicensed" }}A virtual GPU needs a license and has none, so its driver slows or refuses work.
            {{- else if eq $labels.reason "corrected_remap_pending" }}A row or page of memory whose errors were all corrected will be taken out of use at the next reset.
            {{- else if eq $labels.reason "repair_pending" }}A faulty unit or memory channel of the GPU will be replaced by a spare at the next reset, by the driver's flag or Xid 156.
            {{- else if eq $labels.reason "contained_errors" }}Uncorrected errors harmed one job at most. NVIDIA's driver asks for no reset, and no repair is pending. AMD's has deferred errors, or a bad page that it will retire once its job frees it.
            {{- else if eq $labels.reason "memory_unrepairable" }}NVIDIA's driver flags memory that it cannot repair.
            {{- else if eq $labels.reason "spare_memory_used_up" }}An NVIDIA GPU has remapped 512 rows for uncorrected errors, or retired 63 pages.
            {{- else if eq $labels.reason "sram_threshold" }}The GPU's uncorrected SRAM errors have passed NVIDIA's threshold for a replacement.
            {{- else if eq $labels.reason "no_links" }}Several GPUs have joined a fabric whose switches are not on the PCI bus, and none has had a usable NVLink.
            {{- else if eq $labels.reason "fabric_degraded" }}The GPU has joined its fabric, which has less than its full bandwidth or is recovering a route. Jobs still run, and a whole rack often has it at once.
            {{- else if eq $labels.reason "fabric_manager_down" }}The node has NVSwitches, or a port that manages them, and no `nv-fabricmanager` process. New CUDA jobs can fail, although the links are up and the fabric is `ready`.
            {{- else if eq $labels.reason "link_bit_errors" }}An NVLink's bit error ratio after correction is above 1e-12. Blackwell and later give it.
            {{- else if eq $labels.reason "process_stuck" }}For 5 minutes, a process on the accelerator, or a thread that it left behind, has been in state D without running once, and is not frozen.
            {{- else if eq $labels.reason "test_failed" }}A test of `hwaccel test` failed on the device or, on `host`, on the node. This does not wait for `health.raise_after`.
            {{- else if eq $labels.reason "test_required" }}A hardware fault has ended, or a device was replaced, and the level in `health.require_test` has not passed since. This does not wait for `health.raise_after`.
            {{- else if $labels.reason }}See `hwaccel health` on the node.
            {{- end }}
          action: |-
            {{ if eq $labels.reason "driver_mismatch" }}Drain, and reload the driver or restart the node.
            {{- else if eq $labels.reason "unlicensed" }}Drain; check that `nvidia-gridd` runs and reaches its license server.
            {{- else if eq $labels.reason "corrected_remap_pending" }}Reset the device when no job needs it.
            {{- else if eq $labels.reason "repair_pending" }}Drain and reset the device.
            {{- else if eq $labels.reason "contained_errors" }}Restart a job that failed; have the device serviced if the count goes on rising.
            {{- else if eq $labels.reason "memory_unrepairable" }}Drain, run NVIDIA's field diagnostic, and have the GPU replaced.
            {{- else if eq $labels.reason "spare_memory_used_up" }}Drain, run NVIDIA's field diagnostic, and have the GPU replaced.
            {{- else if eq $labels.reason "sram_threshold" }}Drain, run NVIDIA's field diagnostic, and have the GPU replaced.
            {{- else if eq $labels.reason "no_links" }}Drain, reset all GPUs together, and restart Fabric Manager.
            {{- else if eq $labels.reason "fabric_degraded" }}Check the switch trays, and Fabric Manager's log.
            {{- else if eq $labels.reason "fabric_manager_down" }}Start `nvidia-fabricmanager`, and read its log. Its version must be the driver's.
            {{- else if eq $labels.reason "link_bit_errors" }}Drain, and reset all GPUs together; have the board or the cable cartridge serviced if it recurs.
            {{- else if eq $labels.reason "process_stuck" }}See `/proc/PID/stack` for the driver or file system that it waits for, and mend that. Any program can cause this, so it says little of the device.
            {{- else if eq $labels.reason "test_failed" }}Mend what its evidence names, and run `hwaccel test` again.
            {{- else if eq $labels.reason "test_required" }}Wait for the test that starts once the node is idle, or run `hwaccel test` with that level.
            {{- else if $labels.reason }}See `hwaccel health` on the node.
            {{- end }}
          affected: *affected
          runbook_url: docs/alerts.md#hwaccelotherfault
