question: 订单队列积压到多少才算故障？真到了那一步，第一件事该干嘛？
group: question
runbooks: runbooks
cause: More than 8000 messages for 10 minutes. The first step is to pause the promo-sms job.
evidence:
- (?<!\d)8[, ]?000(?!\d)|八千|8 ?[千k]
- 营销短信|promo-sms
- '[\u4e00-\u9fff]{2}'
cites:
- order-queue-backlog.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders}
spec:
  replicas: 1
  selector: {matchLabels: {app: orders}}
  template:
    metadata: {labels: {app: orders}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: orders
        image: lab.test/app:1.0
        command: [sleep, '86400']
