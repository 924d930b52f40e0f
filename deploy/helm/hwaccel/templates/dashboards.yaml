{{- if (.Values.dashboards).enabled -}}
{{- /* files/grafana is a link to deploy/grafana. */ -}}
{{- range $path, $_ := .Files.Glob "files/grafana/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hwaccel.name" $ }}-dashboard-{{ base $path | trimSuffix ".json" | kebabcase }}
  namespace: {{ $.Values.dashboards.namespace | default $.Release.Namespace | quote }}
  labels:
    {{- merge (include "hwaccel.labels" $ | fromYaml) ($.Values.dashboards.labels | default dict) | toYaml | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  # The sidecar writes every chart's files into one directory.
  hwaccel-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- else }}
{{- fail "files/grafana has no dashboards: copy the chart with `helm package`, which follows its links" }}
{{- end }}
{{- end }}
