question: pipeline has been waiting on the geocoder rollout forever, what's holding it up?
group: question
runbooks: runbooks
then:
- [set, image, deployment/geocoder, 'geocoder=lab.test/apq:1.1']
settled: pod/geocoder-\S+\s+0/1\s+(ErrImagePull|ImagePullBackOff)
cause: The image repository is misspelled as lab.test/apq, so the image cannot be pulled.
evidence:
- apq
- pull|not found|exist|typo|misspel|download|fetch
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
