apiVersion: argoproj.io/v1alpha1
kind: CronWorkflow
metadata:
  annotations:
    cronworkflows.argoproj.io/last-used-schedule: CRON_TZ=Europe/Oslo 0 3 * * *
  creationTimestamp: "2023-11-02T13:40:00Z"
  generation: 541
  name: ski-demand-refit
  namespace: resorts
  uid: 2f9d6a38-c15e-47b0-8a72-d4e01b5c93f6
spec:
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 3
  schedule: 0 3 * * *
  suspend: true
  timezone: Europe/Oslo
  workflowSpec:
    workflowTemplateRef:
      name: refit
status:
  active: []
  conditions: []
  lastScheduledTime: "2024-04-30T01:00:00Z"
