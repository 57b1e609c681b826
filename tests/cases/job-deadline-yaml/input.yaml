apiVersion: batch/v1
kind: Job
metadata:
  creationTimestamp: "2021-08-03T01:00:00Z"
  name: score-leads
  namespace: batch
spec:
  activeDeadlineSeconds: 3600
  backoffLimit: 6
  completions: 1
  template:
    spec:
      containers:
      - image: registry.example.com/crm/score:12
        name: score
      restartPolicy: Never
status:
  conditions:
  - lastProbeTime: "2021-08-03T02:00:00Z"
    lastTransitionTime: "2021-08-03T02:00:00Z"
    message: Job was active longer than specified deadline
    reason: DeadlineExceeded
    status: "True"
    type: Failed
  failed: 1
  startTime: "2021-08-03T01:00:00Z"
