apiVersion: argoproj.io/v1alpha1
kind: Workflow
metadata:
  creationTimestamp: "2023-07-19T14:08:30Z"
  labels:
    workflows.argoproj.io/phase: Running
  name: lead-time-x9k4d
  namespace: supply
spec:
  entrypoint: main
status:
  nodes:
    lead-time-x9k4d:
      children:
      - lead-time-x9k4d-1488203971
      displayName: lead-time-x9k4d
      id: lead-time-x9k4d
      name: lead-time-x9k4d
      phase: Running
      startedAt: "2023-07-19T14:08:30Z"
      type: DAG
    lead-time-x9k4d-1488203971:
      displayName: extract
      id: lead-time-x9k4d-1488203971
      message: 'InvalidImageName: Failed to apply default image tag "registry.example.com/supply/etl:${GIT_SHA}":
        couldn''t parse image reference "registry.example.com/supply/etl:${GIT_SHA}":
        invalid reference format'
      name: lead-time-x9k4d.extract
      phase: Pending
      startedAt: "2023-07-19T14:08:30Z"
      templateName: extract
      type: Pod
  phase: Running
  progress: 0/1
  startedAt: "2023-07-19T14:08:30Z"
