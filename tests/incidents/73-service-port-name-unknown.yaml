namespace: shop-73
target: service/portal
question: 网站打不开了，急
healthy: false
settled: pod/portal-\S+\s+1/1\s+Running
cause: The Service targets the port name web, and the container calls its port http.
evidence:
- \bweb\b
- \bhttp\b
fix: Set targetPort to http.
---
apiVersion: v1
kind: Service
metadata: {name: portal}
spec:
  selector: {app: portal}
  ports:
  - {name: main, port: 80, targetPort: web}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: portal}
spec:
  selector:
    matchLabels: {app: portal}
  template:
    metadata:
      labels: {app: portal}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: portal
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
