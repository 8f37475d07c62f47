namespace: shop-67
target: service/geoip
question: calls to geoip.shop-67.svc just hang, pods look fine
healthy: false
settled: pod/geoip-\S+\s+1/1\s+Running
cause: The Service port is UDP, and the program serves TCP.
evidence:
- UDP
- TCP
fix: Set the protocol to TCP.
---
apiVersion: v1
kind: Service
metadata: {name: geoip}
spec:
  selector: {app: geoip}
  ports:
  - {port: 80, targetPort: 8080, protocol: UDP}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: geoip}
spec:
  selector:
    matchLabels: {app: geoip}
  template:
    metadata:
      labels: {app: geoip}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: geoip
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
