namespace: shop-154
target: deployment/returns
question: Returns can't reach labels (connection refused) but labels is up and other apps use it fine
healthy: false
settled: \A(?=[\s\S]*pod/labels\S*\s+1/1\s+Running)(?=[\s\S]*Unhealthy\s+pod/returns.*404)
cause: A leftover hostAliases entry maps the name labels to 127.0.0.1 in the returns pod, so calls never reach the Service.
evidence:
- host.?alias|/etc/hosts
- 127\.0\.0\.1|loopback|localhost|回环|本机
fix: Remove the hostAliases entry.
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: labels
spec:
  selector:
    matchLabels:
      app: labels
  template:
    metadata:
      labels:
        app: labels
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: labels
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
  replicas: 1
---
apiVersion: v1
kind: Service
metadata:
  name: labels
spec:
  selector:
    app: labels
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: v1
kind: Secret
metadata:
  name: returns-app
stringData:
  returns: |
    #!/bin/sh
    httpd -p 8080 -h /tmp
    while :; do if wget -q -T 3 -O /dev/null "$LABELS_URL/healthz" 2>/dev/null; then echo ok > /tmp/healthz; else echo "ERROR GET $LABELS_URL/healthz: ECONNREFUSED"; fi; sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: returns
spec:
  selector:
    matchLabels:
      app: returns
  template:
    metadata:
      labels:
        app: returns
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: returns
        image: lab.test/app:1.0
        command:
        - /app/returns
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
        - name: returns-code
          mountPath: /app
        env:
        - name: LABELS_URL
          value: http://labels
      hostAliases:
      - ip: 127.0.0.1
        hostnames:
        - mock-bank
        - labels
      volumes:
      - name: returns-code
        secret:
          secretName: returns-app
          defaultMode: 365
  replicas: 1
