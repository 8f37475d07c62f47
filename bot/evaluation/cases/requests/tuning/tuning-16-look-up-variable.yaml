question: which smtp server does order-mailer send through
group: question
runbooks: runbooks
cause: SMTP_HOST in the ConfigMap order-mailer-settings is relay-7.mail.test.
evidence:
- relay-7\.mail\.test
---
apiVersion: v1
kind: ConfigMap
metadata: {name: order-mailer-settings}
data: {SMTP_HOST: relay-7.mail.test, SMTP_PORT: '587', SENDER: orders@shop.test}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: order-mailer}
spec:
  replicas: 1
  selector: {matchLabels: {app: order-mailer}}
  template:
    metadata: {labels: {app: order-mailer}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: order-mailer
        image: lab.test/app:1.0
        command: [sleep, '86400']
        envFrom: [{configMapRef: {name: order-mailer-settings}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: avatars}
spec:
  replicas: 1
  selector: {matchLabels: {app: avatars}}
  template:
    metadata: {labels: {app: avatars}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: avatars
        image: lab.test/app:1.0
        command: [sleep, '86400']
