apiVersion: ray.io/v1
kind: RayJob
metadata:
  creationTimestamp: "2025-02-11T09:12:03Z"
  name: ppo-warehouse
  namespace: rl
  uid: 0b6d1c52-7e0a-4f4b-a5c1-3d92e8f07a11
spec:
  entrypoint: python /home/ray/app/ppo.py --iters 400
  rayClusterSpec:
    headGroupSpec:
      rayStartParams: {}
      template:
        spec:
          containers:
          - image: registry.example.com/rl/ray:2.41.0
            name: ray-head
  shutdownAfterJobFinishes: true
  submissionMode: K8sJobMode
status:
  endTime: "2025-02-11T09:14:21Z"
  failed: 1
  jobDeploymentStatus: Failed
  jobId: ppo-warehouse-8xk2n
  jobStatus: FAILED
  message: |
    Job entrypoint command failed with exit code 1, last available logs (truncated to 20,000 chars):
    Traceback (most recent call last):
      File "/home/ray/app/ppo.py", line 4, in <module>
        import gymnasium as gym
    ModuleNotFoundError: No module named 'gymnasium'
  rayClusterName: ppo-warehouse-raycluster-q5d7z
  reason: AppFailed
  startTime: "2025-02-11T09:12:03Z"
  succeeded: 0
