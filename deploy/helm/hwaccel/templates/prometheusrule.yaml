{{- if (.Values.prometheusRule).enabled -}}
{{- /* files/prometheus is a link to deploy/prometheus. Of its files, the rules are those with groups. */ -}}
{{- $groups := list -}}
{{- range $path, $_ := .Files.Glob "files/prometheus/*.yaml" -}}
  {{- $file := $.Files.Get $path | fromYaml -}}
  {{- with $file.Error }}{{ fail (printf "%s: %s" $path .) }}{{ end -}}
  {{- $groups = concat $groups ($file.groups | default list) -}}
{{- end -}}
{{- if not $groups }}{{ fail "files/prometheus has no rules: copy the chart with `helm package`, which follows its links" }}{{ end -}}
{{- $base := required "prometheusRule.runbookBaseURL is empty" .Values.prometheusRule.runbookBaseURL | trimSuffix "/" -}}
{{- range $groups -}}
  {{- range $rule := .rules -}}
    {{- with ($rule.annotations).runbook_url -}}
      {{- if not (contains "://" .) }}{{ $_ := set $rule.annotations "runbook_url" (printf "%s/%s" $base .) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "hwaccel.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "hwaccel.labels" . | fromYaml) (.Values.prometheusRule.labels | default dict) | toYaml | nindent 4 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
