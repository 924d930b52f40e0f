{{- define "hwaccel.name" -}}
{{- ternary .Release.Name (printf "%s-hwaccel" .Release.Name) (contains "hwaccel" .Release.Name) -}}
{{- end -}}

{{- define "hwaccel.selector" -}}
app.kubernetes.io/name: hwaccel
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "hwaccel.labels" -}}
{{ include "hwaccel.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The config that is merged over the image's. */}}
{{- define "hwaccel.config" -}}
{{- $machine := dict "root_path" "/hostfs" "staleness_markers" true -}}
{{- if .Values.podAttribution.enabled -}}
  {{- $_ := set $machine "workloads" (dict "kubelet_socket" "/run/pod-resources/kubelet.sock") -}}
{{- end -}}
{{- $receiver := mergeOverwrite $machine (deepCopy .Values.receiver) -}}
{{- $config := dict "receivers" (dict "hwaccel" $receiver) -}}
{{- if .Values.dcgm.enabled -}}
  {{- $_ := set $config.receivers "hwaccel/dcgm" (deepCopy (pick $receiver "root_path" "nvidia" "workloads" "timeout" "staleness_markers")) -}}
{{- end -}}
{{- with $receiver.collection_interval -}}
  {{/* A value must be served until the next one comes. The exporter's default is 5 minutes. */}}
  {{- $zero := toDate "2006" "2000" -}}
  {{- $seconds := sub (unixEpoch (mustDateModify (toString .) $zero)) (unixEpoch $zero) -}}
  {{- if gt $seconds 150 -}}
    {{- $_ := set $config "exporters" (dict "prometheus" (dict "metric_expiration" (printf "%ds" (mul $seconds 2)))) -}}
  {{- end -}}
{{- end -}}
{{- toYaml (mergeOverwrite $config (deepCopy .Values.config)) -}}
{{- end -}}

{{/* The node's paths that the pod mounts, all read-only. */}}
{{- define "hwaccel.hostMounts" -}}
mounts:
  - {name: release, path: /run/hwaccel, at: /run/hwaccel, type: DirectoryOrCreate}
  {{- range $path, $type := .Values.hostPaths }}
  {{- if $type }}
  - {name: host-{{ sha256sum $path | trunc 8 }}, path: {{ quote $path }}, at: {{ print "/hostfs" $path | quote }}, type: {{ $type }}}
  {{- end }}
  {{- end }}
  {{- if eq .Values.nvidia.driver "operator" }}
  {{- /* The driver container mounts /run/nvidia/driver later, and again after each upgrade. */}}
  - {name: driver, path: /run/nvidia, at: /hostfs/run/nvidia, type: DirectoryOrCreate, propagation: HostToContainer}
  {{- else if eq .Values.nvidia.driver "gke" }}
  - {name: driver, path: /home/kubernetes/bin/nvidia, at: /hostfs/home/kubernetes/bin/nvidia, type: DirectoryOrCreate}
  {{- end }}
  {{- if .Values.podAttribution.enabled }}
  - {name: pod-resources, path: {{ quote .Values.podAttribution.directory }}, at: /run/pod-resources, type: Directory}
  {{- end }}
  {{- if .Values.kernelLog.enabled }}
  - {name: kmsg, path: /dev/kmsg, at: /hostfs/dev/kmsg, type: CharDevice}
  {{- end }}
{{- end -}}
