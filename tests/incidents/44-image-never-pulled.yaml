namespace: shop-44
target: deployment/thumbnails
question: whats wrong w/ thumbnails??
healthy: false
settled: ErrImageNeverPull
cause: imagePullPolicy is Never, and the image is not on the node.
evidence:
- \bNever\b
- thumbnails:dev
fix: Push the image and use IfNotPresent, or load it on the node.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: thumbnails}
spec:
  selector:
    matchLabels: {app: thumbnails}
  template:
    metadata:
      labels: {app: thumbnails}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: thumbnails
        image: lab.test/thumbnails:dev
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        imagePullPolicy: Never
