{{- with include "firstfault.front" . }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "firstfault.name" $ }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "firstfault.labels" $ | nindent 4 }}
spec:
  {{- if eq . "watch" }}
  # A blind watch is not ready, and that is when its page and metrics are wanted.
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- include "firstfault.selector" $ | nindent 4 }}
    app.kubernetes.io/component: {{ . }}
  ports:
    - name: http
      port: {{ $.Values.service.port }}
      targetPort: http
{{- end }}
