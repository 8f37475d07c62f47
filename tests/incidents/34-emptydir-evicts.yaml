namespace: shop-34
target: deployment/transcode
question: transcode pods keep getting replaced
healthy: false
settled: Evicted
cause: The pod writes more than its emptyDir's sizeLimit of 1Mi, and is evicted.
evidence:
- evict
- 1Mi
fix: Raise the sizeLimit.
---
apiVersion: v1
kind: Secret
metadata: {name: transcode-app}
stringData:
  transcode: |
    #!/bin/sh
    dd if=/dev/zero of=/scratch/part bs=1M count=3 2>/dev/null
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: transcode}
spec:
  selector:
    matchLabels: {app: transcode}
  template:
    metadata:
      labels: {app: transcode}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: transcode
        image: lab.test/app:1.0
        command: [/app/transcode]
        volumeMounts:
        - {name: app, mountPath: /app}
        - {name: scratch, mountPath: /scratch}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret: {secretName: transcode-app, defaultMode: 365}
      - name: scratch
        emptyDir: {sizeLimit: 1Mi}
