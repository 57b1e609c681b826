cluster: prod
namespaces: nlp, vision
timezone: America/Los_Angeles
slack: {channel: ml-alerts, logs: no}
logs:
  # enabled: false
sinks:
  - {type: pagerduty, name: pager}
routes:
  - match: {severity: Critical, kind: pytorchjobs}
    to: pager, ml-urgent
    mention: ["@ml-oncall", lee@example.com]
    continue: yes
    escalation: {steps: [{after: 1 hour 30 minutes, to: ml-leads}]}
  - match: {cause: oom-*, labels: {spot: true}}
    to: []
quiet_hours:
  - {days: weekends}
  - {days: "monday:thursday", from: 6 PM, to: 8}
  - {days: Mon - Fri, from: noon, to: "13:00", match: {namespace: nlp}}
prometheus: {url: "http://prometheus.monitoring:9090/graph", interval: 1m}
retention: 6 months
storage: {capacity: 20Gi, attempts: 2w}
report: {schedule: every Friday at 4pm, to: ml-weekly}
