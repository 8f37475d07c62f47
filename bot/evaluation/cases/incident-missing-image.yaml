question: we released a fix for geocoder an hour ago and the bug is still there
then:
- [set, image, deployment/geocoder, 'geocoder=lab.test/app:1.0-hotfix']
settled: ImagePullBackOff
cause: The new image cannot be pulled, so the old pod is still serving.
evidence:
- -hotfix
- pull|not found|(not|n.t) exist|no such
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: geocoder}
spec:
  replicas: 1
  selector: {matchLabels: {app: geocoder}}
  template:
    metadata: {labels: {app: geocoder}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: geocoder
        image: lab.test/app:1.0
        command: [sleep, '86400']
