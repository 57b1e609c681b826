{{- define "firstfault.grant" -}}
{{- $root := .root -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- /* Releases of one name in two namespaces must not share a role. */ -}}
{{- $name := printf "%s:%s" $root.Release.Namespace (include "firstfault.name" $root) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "firstfault.labels" $root | nindent 4 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ quote $name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "firstfault.labels" $root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "firstfault.account" $root }}
    namespace: {{ quote $root.Release.Namespace }}
{{- end -}}

{{- if and .Values.rbac.create (include "firstfault.reader" .) -}}
{{- $watched := include "firstfault.words" .Values.settings.namespaces | fromJsonArray -}}
{{- $hasLogs := dig "enabled" true (.Values.settings.logs | default dict) -}}
{{- $logged := ternary (include "firstfault.words" (.Values.settings.logs).namespaces | fromJsonArray | default $watched) list $hasLogs -}}
{{- $workloads := include "firstfault.rules" (list . "namespaced") | fromYamlArray -}}
{{- $logs := dict "apiGroups" (list "") "resources" (list "pods/log") "verbs" (list "get") -}}

{{- /* The uid of kube-system identifies the cluster. Namespaces and Profiles say whom to tell. */ -}}
{{- $rules := include "firstfault.rules" (list . "cluster") | fromYamlArray -}}
{{- $rules = append $rules (dict "apiGroups" (list "") "resources" (list "namespaces") "resourceNames" (list "kube-system") "verbs" (list "get")) -}}
{{- range $group, $resource := dict "" "namespaces" "kubeflow.org" "profiles" -}}
  {{- $rule := dict "apiGroups" (list $group) "resources" (list $resource) "verbs" (list "list" "watch") -}}
  {{- if $watched }}{{ $_ := set $rule "resourceNames" $watched }}{{ end -}}
  {{- $rules = append $rules $rule -}}
{{- end -}}
{{- if not $watched }}{{ $rules = concat $rules $workloads }}{{ end -}}
{{- if and $hasLogs (not $logged) }}{{ $rules = append $rules $logs }}{{ end -}}
{{- include "firstfault.grant" (dict "root" . "rules" $rules) -}}

{{- range $watched | default $logged -}}
  {{- $rules := ternary list $workloads (empty $watched) -}}
  {{- if has . $logged }}{{ $rules = append $rules $logs }}{{ end -}}
  {{- include "firstfault.grant" (dict "root" $ "namespace" . "rules" $rules) -}}
{{- end -}}

{{- /* Events about Nodes are kept in namespaces, and RBAC cannot tell them from the others there. */ -}}
{{- $events := dict "apiGroups" (list "") "resources" (list "events") "verbs" (list "list" "watch") -}}
{{- range (.Files.Get "kinds.yaml" | fromYaml).nodeEvents -}}
  {{- if and $watched (not (has . $watched)) -}}
    {{- include "firstfault.grant" (dict "root" $ "namespace" . "rules" (list $events)) -}}
  {{- end -}}
{{- end -}}
{{- end }}
