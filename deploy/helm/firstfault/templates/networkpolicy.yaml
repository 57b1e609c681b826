{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled }}
{{- $example := "[{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}}}]" }}
{{- if and .Values.serviceMonitor.enabled (not $policy.metricsFrom) }}
{{- fail (printf "The NetworkPolicy would cut off Prometheus. Name it in networkPolicy.metricsFrom, as %s." $example) }}
{{- end }}
{{- $web := .Values.settings.web | default dict }}
{{- if and (include "firstfault.hasPage" .) (or $web.url $web.trusted_proxies) (not $policy.webFrom) }}
{{- fail (printf "The NetworkPolicy would cut off the web page. Name its proxy or ingress controller in networkPolicy.webFrom, as %s." $example) }}
{{- end }}
{{- range $role := splitList " " (include "firstfault.roles" .) | compact }}
{{- $peers := $policy.metricsFrom }}
{{- if eq $role (include "firstfault.front" $) }}{{ $peers = concat $peers $policy.webFrom }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "firstfault.name" $ }}-{{ $role }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "firstfault.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "firstfault.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  policyTypes: [Ingress, Egress]
  {{- /* An empty `from` would admit everyone. The kubelet's probes and port-forward need no rule. */}}
  {{- with $peers }}
  ingress:
    - from: {{- toYaml . | nindent 8 }}
      ports: [{port: 8080, protocol: TCP}]
  {{- end }}
  egress:
    {{- with $policy.egress }}
    # DNS, which OpenShift's pods serve on 5353.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- /* A policy sees a Service's target port and no host name, and sinks' URLs are in Secrets: nothing can be derived. */}}
    - {}
    {{- end }}
{{- end }}
{{- end }}
