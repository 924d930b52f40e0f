image:
  repository: otelcol-hwaccel
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
otlp:
  endpoint: ""
podMonitor:
  enabled: false
  labels: {}
nvidia:
  driver: toolkit
runtimeClassName: ""
podAttribution:
  enabled: false
  directory: /var/lib/kubelet/pod-resources
kernelLog:
  enabled: false
dcgm:
  enabled: false
hostPID: false
hostPaths:
  /sys: Directory
  /proc: Directory
  /etc/machine-id: File
  /run/cloud-init: DirectoryOrCreate
receiver: {}
config: {}
extraEnv: []
resources:
  requests:
    cpu: 20m
    memory: 96Mi
  limits:
    memory: 512Mi
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
