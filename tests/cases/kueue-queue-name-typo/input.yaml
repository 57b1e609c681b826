apiVersion: kueue.x-k8s.io/v1beta1
kind: Workload
metadata:
  creationTimestamp: "2025-05-06T07:41:09Z"
  name: rayjob-clip-distill-9d3a1
  namespace: vision
  ownerReferences:
  - apiVersion: ray.io/v1
    blockOwnerDeletion: true
    controller: true
    kind: RayJob
    name: clip-distill
    uid: 91d4b7aa-3c60-4f82-8e15-0a7c6b2d5e39
  uid: 4e8c2f17-b9a3-40d6-92c7-6f1b5d0e8a44
spec:
  active: true
  podSets:
  - count: 1
    name: head
    template:
      spec:
        containers:
        - image: registry.example.com/vision/ray:2.44
          name: ray-head
  queueName: gpu-qeue
status:
  conditions:
  - lastTransitionTime: "2025-05-06T07:41:09Z"
    message: LocalQueue gpu-qeue doesn't exist
    reason: Inadmissible
    status: "False"
    type: QuotaReserved
---
apiVersion: kueue.x-k8s.io/v1beta1
kind: LocalQueue
metadata:
  creationTimestamp: "2025-01-10T09:00:00Z"
  name: gpu-queue
  namespace: vision
spec:
  clusterQueue: shared-gpus
