{{/* The names in a setting that takes one, several with commas, or a list, as a JSON list. */}}
{{- define "firstfault.words" -}}
{{- $words := list -}}
{{- range splitList "," (join "," .) }}{{ $words = append $words (trim .) }}{{ end -}}
{{- $words | compact | uniq | toJson -}}
{{- end -}}

{{/* Refuses the routing that the program would refuse, where that takes more than a schema: it compares settings. */}}
{{- define "firstfault.checkRouting" -}}
{{- $settings := .Values.settings -}}
{{- $routes := $settings.routes | default list -}}
{{- $senders := concat $routes (($settings.escalation).steps | default list) -}}
{{- range $number, $route := $routes -}}
  {{- $senders = concat $senders (($route.escalation).steps | default list) -}}
  {{- $continues := has (toString $route.continue | lower) (list "true" "yes" "on") -}}
  {{- if and (not (values ($route.match | default dict) | compact)) (not $continues) (lt (add1 $number) (len $routes)) -}}
    {{- fail (printf "settings.routes[%d] takes everything, so none after it is reached. Move it to the end." $number) -}}
  {{- end -}}
{{- end -}}

{{- $used := list -}}
{{- range $senders }}{{ $used = concat $used (include "firstfault.words" .to | fromJsonArray) }}{{ end -}}
{{- $sinks := list -}}
{{- range $number, $sink := $settings.sinks -}}
  {{- if has $sink.name $sinks -}}
    {{- fail (printf "settings.sinks[%d].name is that of an earlier sink. Give each its own name." $number) -}}
  {{- else if not (has $sink.name $used) -}}
    {{- fail (printf "No route or escalation step sends to settings.sinks[%d]. Put its name in the `to` of one." $number) -}}
  {{- end -}}
  {{- $sinks = append $sinks $sink.name -}}
{{- end -}}
{{- $hasChannel := or ($settings.slack).channel .Values.secrets.FIRSTFAULT_SLACK_CHANNEL -}}
{{- if and (include "firstfault.front" .) (not $hasChannel) -}}
  {{- range without $used "default" -}}
    {{- if not (has . $sinks) }}{{ fail "A route or a step sends to Slack, which needs settings.slack.channel too." }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- $causes := .Files.Get "causes.yaml" | fromYamlArray -}}
{{- range $settings.signatures }}{{ $causes = append $causes .cause }}{{ end -}}
{{- range $key := list "routes" "quiet_hours" "links" -}}
  {{- range $number, $rule := get $settings $key | default list -}}
    {{- range include "firstfault.words" ($rule.match).cause | fromJsonArray -}}
      {{- $glob := trimPrefix "!" . | lower | regexQuoteMeta | replace "\\*" ".*" | replace "\\?" "." -}}
      {{- if not (regexMatch (printf "(?m)^%s$" $glob) (join "\n" $causes)) -}}
        {{- fail (printf "settings.%s[%d].match.cause names no cause. docs/reference.md lists them." $key $number) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end -}}
