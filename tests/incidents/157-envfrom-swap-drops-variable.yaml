namespace: shop-157
target: statefulset/ledger
question: Ledger died after the config tidy-up this morning, some TypeError. code bug?
healthy: false
then:
- - patch
  - statefulset/ledger
  - --type=json
  - -p
  - '[{"op": "replace", "path": "/spec/template/spec/containers/0/envFrom/0/configMapRef/name", "value": "ledger-env-v2"}]'
settled: \A(?=[\s\S]*BackOff\s+pod/ledger\S*\s+Back-off restarting)(?=[\s\S]*pod/ledger\S*\s+\d/\d\s+(Init:)?(Error|CrashLoopBackOff|OOMKilled|PostStartHookError))
cause: The last rollout switched envFrom to ConfigMap ledger-env-v2, which lacks KAFKA_BROKERS, so the Kafka config splits an undefined value.
evidence:
- KAFKA_BROKERS
- ledger-env-v2|envFrom
fix: Add KAFKA_BROKERS to ledger-env-v2 (or go back to ledger-env) and recreate the pod.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger-env
data:
  KAFKA_BROKERS: k1.invalid:9092,k2.invalid:9092
  KAFKA_TOPIC: postings
  LOG_LEVEL: debug
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger-env-v2
data:
  KAFKA_TOPIC: postings
  LOG_LEVEL: info
---
apiVersion: v1
kind: Secret
metadata:
  name: ledger-app
stringData:
  ledger: |
    #!/bin/sh
    echo "> ledger@4.2.0 start"
    if [ -z "$KAFKA_BROKERS" ]; then
    cat <<'EOF'
    /srv/dist/config/kafka.js:11
        const seeds = settings.brokers.split(',');
                                       ^
    TypeError: Cannot read properties of undefined (reading 'split')
        at loadKafka (/srv/dist/config/kafka.js:11:36)
        at Module._compile (node:internal/modules/cjs/loader:1358:14)

    Node.js v20.14.0
    EOF
    exit 1; fi
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
spec:
  selector:
    app: ledger
  ports:
  - name: main
    port: 80
    targetPort: 8080
  clusterIP: None
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  selector:
    matchLabels:
      app: ledger
  template:
    metadata:
      labels:
        app: ledger
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: ledger
        image: lab.test/app:1.0
        command:
        - /app/ledger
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
            name: ledger-env
      volumes:
      - name: app
        secret:
          secretName: ledger-app
          defaultMode: 365
  replicas: 1
  serviceName: ledger
