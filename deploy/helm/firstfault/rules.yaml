# Alerts for what firstfault cannot report about itself. Prometheus can load this file as it is, if the jobs that scrape
# firstfault have that word in their names. The chart narrows it to one release.
groups:
  - name: firstfault
    rules:
      - alert: FirstfaultDown
        expr: absent(up{job=~".*firstfault.*"} == 1)
        for: 15m  # A migration may take ten minutes.
        labels: {severity: critical}
        annotations:
          summary: firstfault is not running, so faults go unreported.
          description: Prometheus can scrape none of its pods. Read their status and logs.
      - alert: FirstfaultNotReady
        expr: |
          firstfault_ready{job=~".*firstfault.*"} == 0
          unless on (job, namespace) firstfault_database_up{job=~".*firstfault.*"} == 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: firstfault may miss faults.
          description: "{{ or $labels.pod $labels.instance }} is not ready. Its /readyz gives the reason."
      - alert: FirstfaultDatabaseDown
        expr: max by (job, namespace) (firstfault_database_up{job=~".*firstfault.*"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault cannot read its database, so it can send nothing.
          description: Run firstfault doctor.
      - alert: FirstfaultDeliveryStuck
        expr: max by (job, namespace) (firstfault_outbox_age_seconds{job=~".*firstfault.*"}) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault's messages are not getting through.
          description: The oldest has waited for {{ $value | humanizeDuration }}. The log names the target and the reason.
      - alert: FirstfaultSlackDisconnected
        expr: max by (job, namespace) (firstfault_slack_connected{job=~".*firstfault.*"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: firstfault's buttons and commands in Slack do not work.
          description: Run firstfault doctor, which checks SLACK_APP_TOKEN.
      # While any cluster is judged, the workers run, and they open an incident for each silent one.
      - alert: FirstfaultNoClusterJudged
        expr: min by (job, namespace) (firstfault_judged_age_seconds{job=~".*firstfault.*"}) > 600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: firstfault's workers judge no cluster.
          description: Check Kafka, and the logs of worker and ingest.
      - alert: FirstfaultClusterNotDelivered
        expr: |
          sum by (job, namespace) (firstfault_clusters_delivered{job=~".*firstfault.*"})
          < count by (job, namespace) (max by (job, namespace, cluster) (firstfault_judged_age_seconds{job=~".*firstfault.*"}))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No replica of firstfault serve sends one cluster's messages.
          description: Read the logs of serve.
