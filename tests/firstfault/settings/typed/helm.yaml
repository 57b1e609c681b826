clusterName: ${CLUSTER}
logFormat: JSON
timezone: PST
slack:
  enabled: true
  channel: #ml-alerts
  token: xoxb-1-hunter2
quietHours:
  - start: 10pm
    end: 25:00
    days: [Satruday]
escalation:
  - after: 15
    to: [#ml-leads]
    mention: @ml-oncall
retention: 90
storage:
  size: 20GB
web: true
prometheus:
  url: http://admin:hunter2@prometheus:9090
