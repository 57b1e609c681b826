apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  creationTimestamp: "2024-08-13T07:41:09Z"
  finalizers:
  - inferenceservice.finalizers
  generation: 1
  name: fare-estimator
  namespace: pricing
  resourceVersion: "8830412"
  uid: 3d0c7a52-6b1e-4f0a-9a47-c21e58d7b690
spec:
  predictor:
    model:
      modelFormat:
        name: catboost
      name: ""
      resources: {}
      storageUri: gs://example-pricing/fare/12
status:
  components:
    predictor: {}
  modelStatus:
    lastFailureInfo:
      message: No runtime found to support specified framework/version
      reason: NoSupportingRuntime
    states:
      activeModelState: ""
      targetModelState: FailedToLoad
    transitionStatus: InvalidSpec
