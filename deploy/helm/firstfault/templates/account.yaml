{{- if and .Values.serviceAccount.create (include "firstfault.reader" .) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "firstfault.account" . }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "firstfault.labels" . | nindent 4 }}
automountServiceAccountToken: false
{{- end }}
