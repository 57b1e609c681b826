# embedded: one `watch`. fleet: `ingest`, `worker` and `serve`, on your own Kafka, Redis and PostgreSQL.
mode: embedded

image:
  repository: ""  # Required. No image is published: build the Dockerfile and push it.
  tag: ""         # The chart's appVersion by default
  digest: ""      # sha256:..., which wins over the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

# firstfault.yaml; see docs/settings.md. `namespaces`, `logs` and `kinds` also decide the RBAC rules.
settings: {}

# Environment variables from Secrets that you make. Each role gets only those that it uses.
#   SLACK_BOT_TOKEN: {secret: slack, key: bot-token}
secrets: {}

# Certificate authorities for `kafka`, `redis`, `postgres`, `prometheus` and `https` (Slack and the sinks).
#   kafka: {secret: kafka-ca, key: ca.crt}
#   https: {configMap: company-ca, key: ca.pem}
caFiles: {}

# Other environment variables, for every role, such as HTTPS_PROXY.
env: {}

# Each role also takes nodeSelector, tolerations, affinity, topologySpreadConstraints and priorityClassName.
watch:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
ingest:
  enabled: true
  replicas: 1  # A second is a standby.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
worker:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
serve:
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 512Mi}

# The volume for SQLite, in embedded mode with no other database. It outlasts the release.
persistence:
  size: 2Gi
  storageClass: ""
  existingClaim: ""

# For the pods that read the cluster: `watch` or `ingest`.
serviceAccount:
  create: true
  name: ""
rbac:
  create: true

service:
  port: 8080
listenHost: 0.0.0.0  # "[::]" where pods have only IPv6

# These two need the Prometheus operator. Its chart selects them by a label such as {release: kube-prometheus-stack}.
serviceMonitor:
  enabled: false
  interval: ""  # Prometheus's own by default
  labels: {}
prometheusRule:  # rules.yaml
  enabled: false
  labels: {}

# dashboard.json, in a ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  namespace: ""  # The release's by default
  labels: {grafana_dashboard: "1"}
  annotations: {}

# Admits only these peers, each written as in a NetworkPolicy.
#   - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
networkPolicy:
  enabled: false
  metricsFrom: []  # To every pod
  webFrom: []      # To watch or serve
  egress: []       # If there are any rules, only they and DNS may leave.

podAnnotations: {}
podLabels: {}
# Set these to null where the cluster assigns them, as OpenShift does.
podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
