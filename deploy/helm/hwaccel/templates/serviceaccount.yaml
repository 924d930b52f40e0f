{{- if or (.Values.serviceAccount).create (and (include "hwaccel.usesAPI" .) (not (.Values.serviceAccount).name)) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "hwaccel.serviceAccountName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "hwaccel.labels" . | nindent 4 }}
  {{- with (.Values.serviceAccount).annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
