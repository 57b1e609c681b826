global:
  resolve_timeout: 5m
  slack_api_url: https://hooks.slack.com/services/T000/B000/hunter2
route:
  receiver: ml-alerts
  group_by: [namespace]
  group_wait: 30s
  repeat_interval: 4h
  routes:
    - matchers: ['severity="critical"']
      receiver: pager
receivers:
  - name: pager
    pagerduty_configs:
      - routing_key: hunter2
  - name: ml-alerts
    slack_configs:
      - channel: '#ml-alerts'
time_intervals:
  - weekdays: ['saturday:sunday']
    location: Berlin
    times:
      - {start_time: '22:00', end_time: '24:00'}
