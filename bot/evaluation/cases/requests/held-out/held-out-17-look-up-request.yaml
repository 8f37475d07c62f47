question: doing capacity planning, how much cpu does each matchmaker pod reserve?
group: question
runbooks: runbooks
cause: The CPU request is 35m.
evidence:
- (?<![\d.])35\W{0,3}m|0\.035
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: matchmaker}
spec:
  replicas: 2
  selector: {matchLabels: {app: matchmaker}}
  template:
    metadata: {labels: {app: matchmaker}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: matchmaker
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 35m, memory: 24Mi}, limits: {cpu: 180m, memory: 80Mi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: leaderboard}
spec:
  replicas: 1
  selector: {matchLabels: {app: leaderboard}}
  template:
    metadata: {labels: {app: leaderboard}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: leaderboard
        image: lab.test/app:1.0
        command: [sleep, '86400']
        resources: {requests: {cpu: 15m, memory: 16Mi}}
