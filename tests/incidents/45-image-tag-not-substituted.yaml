namespace: shop-45
target: deployment/coupons
question: CI said the deploy went through but Coupons is still the old version
healthy: false
then:
- - set
  - image
  - deployment/coupons
  - coupons=lab.test/app:${IMAGE_TAG}
settled: InvalidImageName
cause: The pipeline left ${IMAGE_TAG} in the image name, which is therefore invalid.
evidence:
- \$\{IMAGE_TAG\}
- invalid|not (a )?valid|placeholder|substitut
fix: Deploy again with the tag filled in, or roll back.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coupons}
spec:
  selector:
    matchLabels: {app: coupons}
  template:
    metadata:
      labels: {app: coupons}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: coupons
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
