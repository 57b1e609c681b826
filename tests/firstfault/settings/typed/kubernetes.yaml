apiVersion: firstfault.io/v1
namespace: nlp
channel: ml-alerts
sinks:
  - {type: PagerDuty, name: pager, routingKey: hunter2}
  - {type: webhook, name: tickets, url: "https://tickets.example.com/?key=hunter2"}
routes:
  - selector:
      matchLabels: {team: nlp}
    to: pagr
  - match: {cause: OOMKilled, severity: high, team: ads}
    to: tickets
  - match: {namespace: "team-.*", kind: PytorchJb}
    mention: dana
timing:
  notReady: 5 mins
  waitting: half a while
  crashes: 0
expected_durations:
  - {kind: Job, max: 2h}
report: {schedule: "0 9 * * 1"}
