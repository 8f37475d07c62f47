namespace: shop-156
target: deployment/picker
question: picker never gets ready, but when I paste the probe command in a shell in the pod it passes
healthy: false
settled: Unhealthy\s+pod/picker
cause: The exec readiness probe is not run by a shell, so $STATE_DIR is passed literally and the file test always fails.
evidence:
- STATE_DIR
- shell|expan|literal|substitut|sh -c|展开|字面|替换
fix: Wrap the probe in sh -c, or write the path out.
---
apiVersion: v1
kind: Secret
metadata:
  name: picker-app
stringData:
  picker: |
    #!/bin/sh
    mkdir -p $STATE_DIR; touch $STATE_DIR/ready; echo "INFO consumer joined group pickers, wrote $STATE_DIR/ready"; while :; do sleep 30; echo "INFO committed offsets"; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: picker
spec:
  selector:
    matchLabels:
      app: picker
  template:
    metadata:
      labels:
        app: picker
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: picker
        image: lab.test/app:1.0
        command:
        - /app/picker
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: picker-code
          mountPath: /app
        env:
        - name: STATE_DIR
          value: /tmp/state
        readinessProbe:
          exec:
            command:
            - test
            - -f
            - $STATE_DIR/ready
          periodSeconds: 10
          timeoutSeconds: 5
      volumes:
      - name: picker-code
        secret:
          secretName: picker-app
          defaultMode: 365
  replicas: 1
