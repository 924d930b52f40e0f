# What jobs cost, and which of a job's workers is slow. docs/workloads.md explains the series,
# and `promtool test rules job_rules_test.yaml` is the test. They need a look-up of workloads.
groups:
  - name: hwaccel-usage
    interval: 1m
    rules:
      # increase() extrapolates, and misses a holding's first and last seconds. So each evaluation
      # notes the counters, and bills what they have gained since the last note.
      - record: hwaccel:holding:seconds
        expr: |
          max by (job, instance, hw_id, hw_model, hw_parent, k8s_namespace_name, k8s_pod_name, k8s_container_name,
                  slurm_job_id, slurm_job_account, slurm_job_user, hwaccel_workload_state) (
            last_over_time(hwaccel_workload_time_seconds_total[2m]))

      - record: hwaccel:holding:joules
        expr: |
          max by (job, instance, hw_id, hw_model, hw_parent, k8s_namespace_name, k8s_pod_name, k8s_container_name,
                  slurm_job_id, slurm_job_account, slurm_job_user) (
            last_over_time(hwaccel_workload_energy_joules_total[2m]))

      # Only these are billed from zero. An older one without a note was billed before an outage.
      - record: hwaccel:holding:young_seconds
        expr: sum without (hwaccel_workload_state) (hwaccel:holding:seconds) < 5 * 60

      # Each sample is what was used since the one before: add them up with sum_over_time().
      - record: hwaccel:usage:gpu_hours
        expr: |
          sum by (job, k8s_namespace_name, slurm_job_account, slurm_job_user, hw_model, partition, hwaccel_workload_state) (label_replace(
            (idelta(hwaccel:holding:seconds[15m]) >= 0 and hwaccel:holding:seconds
              or hwaccel:holding:seconds and ignoring (hwaccel_workload_state) hwaccel:holding:young_seconds) > 0,
            "partition", "true", "hw_parent", ".+")) / 3600

      - record: hwaccel:usage:idle_gpu_hours
        expr: sum without (hwaccel_workload_state) (hwaccel:usage:gpu_hours{hwaccel_workload_state=~"idle|starved"})

      - record: hwaccel:usage:kilowatt_hours
        expr: |
          sum by (job, k8s_namespace_name, slurm_job_account, slurm_job_user) (
            idelta(hwaccel:holding:joules[15m]) >= 0 and hwaccel:holding:joules
            or hwaccel:holding:joules and hwaccel:holding:young_seconds) / 3.6e6

  - name: hwaccel-workers
    interval: 1m
    rules:
      # The label workload names the whole job: slurm/77, ml/PyTorchJob/llm, or ml/trainer for a pod whose job is unknown.
      - record: hwaccel:job_device:info
        expr: |
          group by (job, instance, hw_id, hw_name, hw_model, k8s_namespace_name, k8s_pod_name, slurm_job_id, workload) (
            label_join(last_over_time(hwaccel_workload_info{hwaccel_workload_job_name!=""}[1m]),
              "workload", "/", "k8s_namespace_name", "hwaccel_workload_job_kind", "hwaccel_workload_job_name")
            or label_join(last_over_time(hwaccel_workload_info{hwaccel_workload_job_name="", k8s_pod_name!=""}[1m]),
              "workload", "/", "k8s_namespace_name", "k8s_pod_name")
            or label_replace(last_over_time(hwaccel_workload_info{slurm_job_id!=""}[1m]), "workload", "slurm/$1", "slurm_job_id", "(.+)"))

      - record: hwaccel:job_device:utilization
        expr: |
          hwaccel:job_device:info * on (job, instance, hw_id) group_left ()
          max by (job, instance, hw_id) (avg_over_time(hw_gpu_utilization_ratio{hw_gpu_task="general"}[3m]))

      # A worker is a pod, or a Slurm job's part on one node.
      - record: hwaccel:worker:utilization
        expr: avg without (hw_id, hw_name) (hwaccel:job_device:utilization)

      # Its slowest busy GPU sets its pace.
      - record: hwaccel:worker:busy_clock_hertz
        expr: |
          min without (hw_id, hw_name) (
            (hwaccel:job_device:info and hwaccel:job_device:utilization >= 0.8) * on (job, instance, hw_id) group_left ()
            max by (job, instance, hw_id) (avg_over_time(hwaccel_clock_current_hertz{hwaccel_clock_domain="graphics"}[3m])))

      - record: hwaccel:worker:slow
        labels: {reason: low_clock}
        expr: |
          hwaccel:worker:busy_clock_hertz / on (job, workload, hw_model) group_left ()
          quantile by (job, workload, hw_model) (0.5, hwaccel:worker:busy_clock_hertz) < 0.8

      # The others spin in a collective operation while they wait for it. Servers do not wait for each other.
      - record: hwaccel:worker:slow
        labels: {reason: low_load}
        expr: |
          hwaccel:worker:utilization / on (job, workload, hw_model) group_left () (
            quantile by (job, workload, hw_model) (0.5,
              hwaccel:worker:utilization{workload!~".+/(Deployment|ReplicaSet|StatefulSet|DaemonSet|LeaderWorkerSet|RayCluster)/.+"}) >= 0.8
          ) < 0.6

      # The cause is no label, or a change of cause would end the alert. A hang is left to its one alert in rules.yaml.
      - alert: HwaccelWorkerSlow
        expr: hwaccel:worker:slow unless on (job, instance, k8s_namespace_name, k8s_pod_name, slurm_job_id) hwaccel:hang:worker
        for: 10m # longer than a checkpoint or an evaluation
        keep_firing_for: 5m
        labels: {severity: info}
        annotations:
          summary: >-
            {{ with $labels.k8s_pod_name }}Pod {{ . }} on {{ end }}{{ $labels.instance }} holds up {{ $labels.workload }}:
            its {{ if eq $labels.reason "low_clock" }}clock{{ else }}load{{ end }} is {{ printf "%.2f" $value }} of its peers'
          cause: >-
            {{ $node := printf "job=%q, instance=%q" $labels.job $labels.instance }}
            {{- $worker := printf "%s, k8s_namespace_name=%q, k8s_pod_name=%q, slurm_job_id=%q" $node $labels.k8s_namespace_name $labels.k8s_pod_name $labels.slurm_job_id }}
            {{- $found := false }}
            {{- if eq $labels.reason "low_clock" }}
            {{- range printf "group by (hwaccel_throttle_reason) (avg_over_time(hwaccel_throttle_active{%s}[10m]) >= 0.5 and on (hw_id) last_over_time(hwaccel:job_device:info{%s}[5m]))" $node $worker | query | sortByLabel "hwaccel_throttle_reason" }}
            {{- if $found }}, {{ end }}{{ $found = true }}throttled by {{ .Labels.hwaccel_throttle_reason }}{{ end }}
            {{- else }}
            {{- if printf "rate(hwaccel_workload_cpu_throttled_time_seconds_total{%s}[10m]) >= 0.2" $worker | query }}{{ $found = true }}at its CPU limit{{ end }}
            {{- range printf "group by (hwaccel_pressure_resource) (rate(hwaccel_workload_pressure_time_seconds_total{%s}[10m]) >= 0.2)" $worker | query | sortByLabel "hwaccel_pressure_resource" }}
            {{- if $found }}, {{ end }}{{ $found = true }}waits for {{ .Labels.hwaccel_pressure_resource }}{{ end }}
            {{- end }}
            {{- range printf "group by (hw_name, hwaccel_fault_reason) (last_over_time(hwaccel_fault{%s}[1m]))" $node | query | sortByLabel "hwaccel_fault_reason" | sortByLabel "hw_name" }}
            {{- if $found }}, {{ end }}{{ $found = true }}{{ .Labels.hw_name }} {{ .Labels.hwaccel_fault_reason }}{{ end }}
            {{- if not $found }}not known{{ end }}
          runbook_url: docs/workloads.md#hwaccelworkerslow
