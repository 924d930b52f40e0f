# With these defaults the collector is non-root, has no capabilities and reserves no
# GPU. It writes only to its own two directories. Each switch says which privilege
# it adds. The files in values/ hold the settings for common platforms.

image:
  # From `make image`. It holds the configs that the chart's own is merged over.
  repository: otelcol-hwaccel
  tag: "" # default: the chart's appVersion
  digest: "" # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The state, the export queue and the status file, in directories of the node that
# outlast the pod. Without this they are emptyDirs, and no host path is writable.
persistence:
  enabled: true
  # Their names must contain "hwaccel". Each collector on a node needs its own.
  stateDirectory: /var/lib/hwaccel
  runDirectory: /run/hwaccel
  # Adds a ROOT INIT CONTAINER, with CAP_CHOWN and CAP_DAC_OVERRIDE, that gives both to
  # the collector's user. Turn it off where the node's own setup does that.
  setOwner: true

otlp:
  # An OTLP/HTTP endpoint, such as http://gateway.monitoring:4318. While it is empty, nothing is sent.
  # For a private certificate authority, mount it with extraVolumes and set HWACCEL_OTLP_CA_FILE in extraEnv.
  endpoint: ""
  # Headers whose values are in Secrets, such as Authorization: {name: otlp, key: authorization}.
  # No value, and no token, may end in a newline.
  headersFromSecret: {}
  # grafana-cloud, datadog or new-relic: adds what that backend needs, as in docs/deployment.md.
  backend: ""
  # The Secret with that backend's token or key.
  tokenFromSecret:
    name: ""
    key: token

# The collector's own queue and drop counts, on port 8888.
telemetry:
  enabled: false

# Port 9464 serves Prometheus. This adds a PodMonitor, which needs the Prometheus Operator.
podMonitor:
  enabled: false
  labels: {}
  interval: "" # default: Prometheus's own
  scrapeTimeout: ""
  # Keeps the node's name as the instance, and on port 9400 the workload's pod and namespace.
  honorLabels: true
  jobLabel: "" # the pod label that gives the job, for series that bring none
  relabelings: [] # after the one that adds the label node
  metricRelabelings: []
  # Fields that replace those above for port 9400 alone. With honorLabels: false, the
  # workload's labels there become exported_pod and its like.
  dcgm: {}

# The alerts, as a PrometheusRule. Install them from one release only.
prometheusRule:
  enabled: false
  labels: {}
  # Where this project's files can be browsed. The runbook links are relative to it.
  runbookBaseURL: https://github.com/hwaccel-project/hwaccel/blob/main/

# The dashboards, as ConfigMaps for Grafana's sidecar. Install them from one release only.
dashboards:
  enabled: false
  namespace: "" # default: the release's
  labels:
    grafana_dashboard: "1"
  annotations: {}

nvidia:
  # How the pod reaches NVIDIA's driver. Other vendors are read from /sys.
  #   toolkit   The NVIDIA container runtime puts the library and the device nodes in
  #             the pod. No privilege. Set runtimeClassName, unless it is the default runtime.
  #   nri       The GPU Operator's NRI plugin does, with no runtime class. No privilege.
  #   operator  The library of the GPU Operator's driver container. PRIVILEGED, as root:
  #             nothing less opens device nodes that the runtime did not put there.
  #   gke       The library of GKE's driver installer. PRIVILEGED, as root, likewise.
  #   none      NVIDIA GPUs are listed from the PCI bus only.
  driver: toolkit
  # With toolkit: lets NVML monitor MIG instances. Adds CAP_SYS_ADMIN, without which
  # the runtime refuses the request. Only a root collector can use that capability.
  migMonitor: false
  # With toolkit, nri or operator: mounts the node's /usr read-only, for Fabric Manager's
  # config and the version of the installed library. Nothing in it is run.
  hostFiles: true
runtimeClassName: "" # nvidia, where the GPU Operator runs

amd:
  # Architecture, partitions and XGMI wiring. Adds PRIVILEGED, as root: KFD hides them
  # from a pod whose device cgroup denies /dev/dri/renderD*.
  deviceAccess: false

# Which pod holds each device. Adds ROOT, without capabilities, and the kubelet's
# pod-resources socket, which is open to root only.
podAttribution:
  enabled: false
  directory: /var/lib/kubelet/pod-resources
  # Each pod's uid and job, and by the uid its CPU use and pressure. Adds the right to LIST ALL PODS.
  metadata: false
  # The keys of the pod labels to report, such as [team]. It implies metadata.
  labels: []

# Xids and other errors from the kernel's log. Adds PRIVILEGED, as root: the device
# cgroup denies /dev/kmsg to any other pod, whatever its capabilities.
kernelLog:
  enabled: false

# dcgm-exporter's metrics on port 9400. Adds no privilege. Their pod labels need podAttribution.
dcgm:
  enabled: false
  # dcgm-exporter's counters file, as text: --set-file dcgm.counters=counters.csv
  counters: ""
  # Or a ConfigMap of this namespace that holds it. After a change to that, restart the pods.
  countersConfigMap:
    name: ""
    key: dcgm-metrics.csv
  # The labels and uid of each GPU's pod. Either needs podAttribution, and gives the
  # collector a TOKEN that can list the cluster's pods, with their specs.
  podLabels: false
  podUID: false
  # Repeats a shared GPU's series for each owner.
  sharedOwners: false
  # Serves plain utilization as DCGM_FI_PROF_GR_ENGINE_ACTIVE before Hopper.
  engineActiveFromUtilization: false

# What each node of this release should have, from `hwaccel baseline save`, as in docs/testing.md#baselines.
# A node that falls short of it is unhealthy, so give each type of node a release and a nodeSelector.
baseline:
  # The file, as text: --set-file baseline.text=h100.yaml
  text: ""
  # Or a ConfigMap of this namespace that holds it. After a change to that, restart the pods.
  configMap:
    name: ""
    key: baseline.yaml

# The node's verdict as a condition of its Node, as in docs/enforcing.md. Adds a container
# with a TOKEN that can read Nodes and change that condition. It needs persistence.
nodeCondition:
  enabled: false
  type: AcceleratorsHealthy
  healthyStatus: "True" # "False" for a type that names a problem
  # Also puts a NoSchedule taint on an unhealthy node, if the pods that install its driver
  # tolerate that. It evicts nothing. Adds the right to LIST ALL DAEMONSETS.
  taint: false
  # With the cluster autoscaler, use status-taint.cluster-autoscaler.kubernetes.io/hwaccel-unhealthy.
  taintKey: hwaccel/unhealthy
  # The most nodes that are tainted at a time: a number, or a share of the DaemonSet's nodes.
  maxTainted: 10%
  # Confines each token to its own node, condition and taint. It needs Kubernetes 1.30.
  admissionPolicy: true
  resources:
    requests:
      cpu: 5m
      memory: 24Mi
    limits:
      memory: 128Mi

# Runs the test that receiver.health.require_test keeps the node out for, once its GPUs are
# free, as in docs/testing.md. Adds a container with the collector's privileges that PUTS
# LOAD ON THE GPUS. It reserves none, and needs persistence, podAttribution and hostPID.
nodeTest:
  enabled: false
  # The collector's image has no shell. For a site's programs, name one that has them and /usr/bin/hwaccel.
  image: ""
  args: [] # further flags of hwaccel test
  env: []
  volumeMounts: [] # of extraVolumes
  # Without a limit, since a test pins memory for each GPU.
  resources:
    requests:
      cpu: 5m
      memory: 48Mi

# Adds the NODE'S PROCESS IDS, for per-process metrics, Slurm's jobs and stuck processes on NVIDIA's GPUs.
hostPID: false
# Adds the NODE'S NETWORK, for TPU jobs that listen there, RoCE's pause and FEC counters, and
# AWS's network allowances. The pod's ports are then the node's.
hostNetwork: false

# What is mounted read-only under /hostfs, with its hostPath type. Set one to null to leave it out.
hostPaths:
  /sys: Directory
  /proc: Directory
  /etc/machine-id: File
  /run/cloud-init: DirectoryOrCreate

# Settings of the receiver, as in docs/configuration.md. A long collection_interval raises metric_expiration too.
receiver: {}
# Any collector config. It is merged last.
config: {}
extraEnv: [] # GOMAXPROCS and GOGC here replace the chart's
extraVolumes: []
extraVolumeMounts: []
# To read the status file, a container mounts the volume "run".
extraContainers: []

# Without nodeCondition, dcgm.podLabels and dcgm.podUID, the account gets no role and the
# pod no token. With any of them, an account is created unless one is named.
serviceAccount:
  create: false
  name: "" # default: the release's if it is created, else the namespace's default
  annotations: {}

# Merged over the collector's security context, which the switches above decide.
securityContext: {}
podSecurityContext: {}

# Do not use maxSurge: two pods on a node would share the state and the queue.
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    # With the default of 1, a single dead node would hold up the whole rollout.
    maxUnavailable: 10%

resources:
  requests:
    cpu: 20m
    memory: 96Mi
  limits:
    memory: 512Mi

# A node that is tainted for a fault is the one to keep watching.
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podAnnotations: {}
podLabels: {}
