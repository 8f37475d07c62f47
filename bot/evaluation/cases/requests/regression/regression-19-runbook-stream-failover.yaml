question: 直播丢帧到什么程度要切备用线路？切之前有啥必须先做的吗？
group: question
runbooks: runbooks
cause: Above 7% dropped frames for 2 minutes. Stop the recording first.
evidence:
- (?<!\d)7 ?[%％]|百分之七
- 录制|recorder
- '[\u4e00-\u9fff]{2}'
cites:
- live-stream-failover.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: live-ingest}
spec:
  replicas: 1
  selector: {matchLabels: {app: live-ingest}}
  template:
    metadata: {labels: {app: live-ingest}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: live-ingest
        image: lab.test/app:1.0
        command: [sleep, '86400']
