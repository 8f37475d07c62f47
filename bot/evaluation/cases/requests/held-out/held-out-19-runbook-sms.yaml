question: 短信验证码到达率掉到多少要切备用通道？切完之后得观察多久才能切回来？
group: question
runbooks: runbooks
cause: Fail over below 85% for 5 minutes. Fail back after the primary has been stable for 40 minutes.
evidence:
- (?<!\d)85\W{0,3}[%％]|百分之\s*(八十五|85)
- (?<!\d)40\W{0,3}(分|min)|四十\s*分
- '[\u4e00-\u9fff]{2}'
cites:
- sms-failover.md
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: sms-gateway}
spec:
  replicas: 1
  selector: {matchLabels: {app: sms-gateway}}
  template:
    metadata: {labels: {app: sms-gateway}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: sms-gateway
        image: lab.test/app:1.0
        command: [sleep, '86400']
