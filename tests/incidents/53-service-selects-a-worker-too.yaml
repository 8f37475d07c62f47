namespace: shop-53
target: service/orders
question: about half of the calls to orders get connection refused, the rest are fine
healthy: false
settled: \A(?=[\s\S]*pod/orders-api-\S+\s+1/1\s+Running)(?=[\s\S]*pod/orders-worker-\S+\s+1/1\s+Running)
cause: The selector of Service orders also matches the orders-worker pods, which serve no port.
evidence:
- orders-worker
- select
fix: Add component=api to the selector.
---
apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  selector: {app: orders}
  ports:
  - {name: main, port: 80, targetPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders-api}
spec:
  selector:
    matchLabels: {app: orders, component: api}
  template:
    metadata:
      labels: {app: orders, component: api}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: api
        image: lab.test/app:1.0
        command: [sh, -c, 'echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp']
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        ports:
        - {name: http, containerPort: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders-worker}
spec:
  selector:
    matchLabels: {app: orders, component: worker}
  template:
    metadata:
      labels: {app: orders, component: worker}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: worker
        image: lab.test/app:1.0
        command: [sh, -c, echo consuming; exec sleep 86400]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
