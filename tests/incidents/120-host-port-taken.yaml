namespace: shop-120
target: daemonset/trace-agent
question: trace-agent 装上去之后一直起不来，帮忙看下
healthy: false
then:
- - patch
  - daemonset/trace-agent
  - --type=json
  - -p
  - '[{"op": "add", "path": "/spec/template/spec/containers/0/ports/0/hostPort", "value": 19402}]'
settled: \A(?=[\s\S]*free ports)(?=[\s\S]*pod/stats-relay\S*\s+1/1\s+Running)
cause: trace-agent asks for hostPort 19402, which the stats-relay pod already holds on the only node.
evidence:
- '19402'
- stats-relay
fix: Give one of the two another hostPort, or drop the hostPort.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stats-relay
spec:
  replicas: 1
  selector:
    matchLabels:
      app: stats-relay
  template:
    metadata:
      labels:
        app: stats-relay
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: stats-relay
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
          hostPort: 19402
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: trace-agent
spec:
  selector:
    matchLabels:
      app: trace-agent
  template:
    metadata:
      labels:
        app: trace-agent
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: trace-agent
        image: lab.test/app:1.0
        command:
        - sh
        - -c
        - echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
