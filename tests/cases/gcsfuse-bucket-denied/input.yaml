apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2025-10-14T08:31:05Z"
  labels:
    batch.kubernetes.io/job-completion-index: "0"
    jobset.sigs.k8s.io/jobset-name: frames-mae
    jobset.sigs.k8s.io/replicatedjob-name: node
  name: frames-mae-node-0-0-b8r2v
  namespace: video
  ownerReferences:
  - {apiVersion: batch/v1, controller: true, kind: Job, name: frames-mae-node-0, uid: 1d7c40e2-6b58-4a93-b2f1-8e05c9a7d364}
  uid: a83f5e19-20c7-4db6-9e48-7b1d6c2f0a55
spec:
  containers:
  - image: registry.example.com/video/mae:3
    name: node
  nodeName: gke-vid-g2-5a1e77c0-m3kd
status:
  containerStatuses:
  - image: registry.example.com/video/mae:3
    name: node
    ready: false
    restartCount: 0
    state:
      waiting:
        reason: ContainerCreating
  phase: Pending
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  creationTimestamp: "2025-10-14T08:31:04Z"
  name: frames-mae
  namespace: video
  ownerReferences:
  - {apiVersion: trainer.kubeflow.org/v1alpha1, controller: true, kind: TrainJob, name: frames-mae, uid: 58e1b6c3-f742-4a0d-83b9-c46d2e7f1a08}
status:
  replicatedJobsStatus:
  - {active: 1, failed: 0, name: node, ready: 0, succeeded: 0, suspended: 0}
  restarts: 0
---
apiVersion: events.k8s.io/v1
deprecatedCount: 22
deprecatedFirstTimestamp: "2025-10-14T08:31:07Z"
deprecatedLastTimestamp: "2025-10-14T08:59:41Z"
deprecatedSource:
  component: kubelet
eventTime: null
kind: Event
metadata:
  name: frames-mae-node-0-0-b8r2v.186e4d2a91c07b35
  namespace: video
note: 'MountVolume.SetUp failed for volume "clips" : rpc error: code = PermissionDenied
  desc = failed to get GCS bucket "example-clips": googleapi: Error 403: Caller does
  not have storage.objects.list access to the Google Cloud Storage bucket., forbidden'
reason: FailedMount
regarding:
  apiVersion: v1
  kind: Pod
  name: frames-mae-node-0-0-b8r2v
  namespace: video
  uid: a83f5e19-20c7-4db6-9e48-7b1d6c2f0a55
type: Warning
