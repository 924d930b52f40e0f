{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "hwaccel.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "hwaccel.labels" . | fromYaml) .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "hwaccel.selector" . | nindent 6 }}
  {{- with .Values.podMonitor.jobLabel }}
  jobLabel: {{ quote . }}
  {{- end }}
  podMetricsEndpoints:
    {{- range $port := compact (list "metrics" (and .Values.dcgm.enabled "dcgm") (and (.Values.telemetry).enabled "telemetry")) }}
    {{- $settings := deepCopy $.Values.podMonitor }}
    {{- if eq $port "dcgm" }}
    {{- $settings = mergeOverwrite $settings (deepCopy ($settings.dcgm | default dict)) }}
    {{- end }}
    {{- $honorLabels := dig "honorLabels" true $settings }}
    - port: {{ $port }}
      honorLabels: {{ $honorLabels }}
      {{- range $key := list "interval" "scrapeTimeout" "metricRelabelings" }}
      {{- with get $settings $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        {{- if and (eq $port "dcgm") $honorLabels }}
        # An idle GPU has none of these labels, and would be billed to the collector's pod.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- end }}
        {{- with $settings.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- end }}
{{- end }}
