{{- if include "hwaccel.listsPods" . -}}
{{- if not .Values.podAttribution.enabled -}}
  {{- fail "podAttribution.metadata and .labels, dcgm.podLabels and dcgm.podUID need podAttribution.enabled" -}}
{{- end -}}
{{- $account := include "hwaccel.serviceAccountName" . -}}
{{- if eq $account "default" -}}
  {{- fail "podAttribution.metadata and .labels, dcgm.podLabels and dcgm.podUID need a service account of their own: other pods use the one named default" -}}
{{- end -}}
{{- $name := print (include "hwaccel.clusterName" .) ".pods" -}}
# The collector asks for the metadata of its own node's pods, but RBAC can limit neither.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "hwaccel.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "hwaccel.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
