{{- $name := include "firstfault.name" . -}}
{{- /* The operator names a job after its Service. */ -}}
{{- $job := printf "%s-scrape" $name -}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $job }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "firstfault.labels" . | nindent 4 }}
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "firstfault.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "firstfault.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "firstfault.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: http
      # An incident's namespace must not be replaced by firstfault's own.
      honorLabels: true
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "prometheusRule needs serviceMonitor.enabled, whose job its rules select. With your own scrape job, load the chart's rules.yaml." }}
{{- end }}
{{- $ours := printf "job=%q, namespace=%q" $job .Release.Namespace }}
{{- $group := first (.Files.Get "rules.yaml" | fromYaml).groups }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
  {{- $_ := set $rule "expr" (replace `job=~".*firstfault.*"` $ours $rule.expr) }}
  {{- if eq $rule.alert "FirstfaultDown" }}
    {{- range $role := splitList " " (include "firstfault.roles" $) | compact }}
      {{- $own := deepCopy $rule }}
      {{- $_ := set $own "expr" (replace $ours (printf "%s, container=%q" $ours $role) $rule.expr) }}
      {{- $_ := set $own.labels "container" $role }}
      {{- $_ := set $own.labels "namespace" $.Release.Namespace }}
      {{- $_ := set $own.annotations "summary" (replace "firstfault" (printf "firstfault %s" $role) $rule.annotations.summary) }}
      {{- $rules = append $rules $own }}
    {{- end }}
  {{- else }}
    {{- $rules = append $rules $rule }}
  {{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "firstfault.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups: {{- list (set $group "rules" $rules) | toYaml | nindent 4 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Values.dashboard.namespace | default .Release.Namespace | quote }}
  labels: {{- include "firstfault.labelsWith" (list . .Values.dashboard.labels) | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  firstfault.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
