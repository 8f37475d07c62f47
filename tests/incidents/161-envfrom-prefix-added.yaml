namespace: shop-161
target: deployment/dispatch
question: dispatch says BROKER_URL is missing but I can see it right there in the configmap??
healthy: false
then:
- - patch
  - deployment/dispatch
  - --type=json
  - -p
  - '[{"op":"add","path":"/spec/template/spec/containers/0/envFrom/0/prefix","value":"DISPATCH_"},{"op":"add","path":"/spec/template/spec/containers/0/env","value":[{"name":"LOG_LEVEL","value":"debug"}]}]'
settled: BackOff\s+pod/dispatch\S*\s+Back-off restarting
cause: The last rollout added the prefix DISPATCH_ to the envFrom entry, so the process gets DISPATCH_BROKER_URL and no BROKER_URL.
evidence:
- prefix|前缀|DISPATCH_BROKER_URL
- BROKER_URL
fix: Remove the envFrom prefix, or roll back.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: dispatch-env
data:
  BROKER_URL: amqp://mq.invalid:5672/
  PREFETCH: '20'
---
apiVersion: v1
kind: Secret
metadata:
  name: dispatch-app
stringData:
  main: |
    #!/bin/sh
    [ -n "$BROKER_URL" ] || { printf '%s\n' "/usr/local/bundle/gems/dispatch-3.2.0/lib/boot.rb:14:in 'fetch': key not found: \"BROKER_URL\" (KeyError)" "        from bin/dispatch:6:in '<main>'" >&2; exit 1; }
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispatch
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: dispatch
  template:
    metadata:
      labels:
        app: dispatch
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: dispatch
        image: lab.test/app:1.0
        command:
        - /app/main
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
        volumeMounts:
        - name: app
          mountPath: /app
        envFrom:
        - configMapRef:
            name: dispatch-env
      volumes:
      - name: app
        secret:
          secretName: dispatch-app
          defaultMode: 365
