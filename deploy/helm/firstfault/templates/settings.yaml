{{- include "firstfault.check" . -}}
{{- include "firstfault.checkRouting" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "firstfault.name" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "firstfault.labels" . | nindent 4 }}
data:
  firstfault.yaml: | {{- include "firstfault.settings" . | nindent 4 }}
