{{- define "firstfault.name" -}}
{{- ternary .Release.Name (printf "%s-firstfault" .Release.Name) (contains "firstfault" .Release.Name) | trunc 56 | trimSuffix "-" -}}
{{- end -}}

{{- define "firstfault.selector" -}}
app.kubernetes.io/name: firstfault
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "firstfault.labels" -}}
{{ include "firstfault.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Those labels, and the user's. Takes (list $ labels). */}}
{{- define "firstfault.labelsWith" -}}
{{- merge (include "firstfault.labels" (first .) | fromYaml) (last . | default dict) | toYaml -}}
{{- end -}}

{{/* The commands that this release runs, separated by spaces. */}}
{{- define "firstfault.roles" -}}
{{- if eq .Values.mode "embedded" -}}
watch
{{- else -}}
{{- $roles := list -}}
{{- range list "ingest" "worker" "serve" -}}
{{- if (get $.Values .).enabled }}{{ $roles = append $roles . }}{{ end -}}
{{- end -}}
{{- join " " $roles -}}
{{- end -}}
{{- end -}}

{{/* The role that reads the cluster, if any. */}}
{{- define "firstfault.reader" -}}
{{- regexFind "watch|ingest" (include "firstfault.roles" .) -}}
{{- end -}}

{{/* The role behind the Service, if any. */}}
{{- define "firstfault.front" -}}
{{- regexFind "watch|serve" (include "firstfault.roles" .) -}}
{{- end -}}

{{- define "firstfault.hasPage" -}}
{{- $front := include "firstfault.front" . -}}
{{- if or (eq $front "serve") (and $front (.Values.settings.web).enabled) }}true{{ end -}}
{{- end -}}

{{- define "firstfault.account" -}}
{{- .Values.serviceAccount.name | default (include "firstfault.name" .) -}}
{{- end -}}

{{/* The claim that holds SQLite, if that is the database. */}}
{{- define "firstfault.claim" -}}
{{- if and (eq .Values.mode "embedded") (not .Values.settings.db) (not .Values.secrets.FIRSTFAULT_DB) -}}
{{- .Values.persistence.existingClaim | default (include "firstfault.name" .) -}}
{{- end -}}
{{- end -}}

{{- define "firstfault.settings" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- if include "firstfault.claim" . }}{{ $_ := set $settings "db" "/var/lib/firstfault/firstfault.db" }}{{ end -}}
{{- if .Values.caFiles.https }}{{ $_ := set $settings "ca_file" "/etc/firstfault-ca/https.pem" }}{{ end -}}
{{- range list "kafka" "redis" "prometheus" -}}
{{- if get $.Values.caFiles . -}}
{{- $_ := set $settings . (set (get $settings . | default dict) "ca_file" (printf "/etc/firstfault-ca/%s.pem" .)) -}}
{{- end -}}
{{- end -}}
{{- toYaml $settings -}}
{{- end -}}

{{/* Refuses values with which a pod could only crash. */}}
{{- define "firstfault.check" -}}
{{- $roles := splitList " " (include "firstfault.roles" .) | compact -}}
{{- $settings := .Values.settings -}}
{{- $secrets := .Values.secrets -}}
{{- if eq .Values.mode "fleet" -}}
  {{- if not $roles -}}
    {{- fail "Enable at least one of ingest, worker and serve." -}}
  {{- end -}}
  {{- if and (has "ingest" $roles) (not $settings.cluster) -}}
    {{- fail "ingest needs settings.cluster, a name that no other cluster of the fleet has." -}}
  {{- end -}}
  {{- if and (without $roles "serve") (not ($settings.kafka).brokers) (not $secrets.FIRSTFAULT_KAFKA) -}}
    {{- fail "ingest and worker need settings.kafka.brokers or secrets.FIRSTFAULT_KAFKA." -}}
  {{- end -}}
  {{- if not (or ($settings.redis).url $secrets.FIRSTFAULT_REDIS) -}}
    {{- fail "Fleet mode needs settings.redis.url or secrets.FIRSTFAULT_REDIS." -}}
  {{- end -}}
  {{- if and (without $roles "ingest") (not $settings.db) (not $secrets.FIRSTFAULT_DB) -}}
    {{- fail "worker and serve need PostgreSQL, in settings.db or secrets.FIRSTFAULT_DB." -}}
  {{- end -}}
{{- end -}}
{{- if and (include "firstfault.hasPage" .) (not $secrets.FIRSTFAULT_WEB_TOKEN) (not ($settings.web).trusted_proxies) -}}
  {{- fail "The web page needs secrets.FIRSTFAULT_WEB_TOKEN or settings.web.trusted_proxies." -}}
{{- end -}}
{{- if and .Values.caFiles.kafka (not (has (toString ($settings.kafka).tls | lower) (list "true" "yes" "on"))) -}}
  {{- fail "caFiles.kafka needs settings.kafka.tls: true." -}}
{{- end -}}
{{- range $settings.kinds -}}
  {{- if and (not .group) (has .plural (list "secrets" "configmaps")) -}}
    {{- fail "Secrets and ConfigMaps are never read. Take them out of settings.kinds." -}}
  {{- end -}}
{{- end -}}
{{- end -}}

{{/* Rules to list and watch the kinds of one scope, `namespaced` or `cluster`. Takes (list $ scope). */}}
{{- define "firstfault.rules" -}}
{{- $root := first . -}}
{{- $scope := last . -}}
{{- $groups := get ($root.Files.Get "kinds.yaml" | fromYaml) $scope -}}
{{- range $root.Values.settings.kinds -}}
{{- if eq (dig "namespaced" true .) (eq $scope "namespaced") -}}
{{- $_ := set $groups .group (append (get $groups .group | default list) .plural | uniq) -}}
{{- end -}}
{{- end -}}
{{- range $group, $resources := $groups }}
- apiGroups: [{{ quote $group }}]
  resources: {{ toJson $resources }}
  verbs: [list, watch]
{{- end -}}
{{- end -}}
