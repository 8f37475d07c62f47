namespace: shop-140
target: deployment/media
question: made a PV for media by hand, it shows Available, and the pod still waits
healthy: false
settled: \A(?=[\s\S]*unbound immediate)(?=[\s\S]*VolumeMismatch)
cause: Claim media-files asks for ReadWriteMany but the volume shop-140-vol it names offers only ReadWriteOnce, so they cannot bind.
evidence:
- ReadWriteMany|RWX|access.?mode|访问模式
- media-files|shop-140-vol
fix: Recreate the claim as ReadWriteOnce, or provide a ReadWriteMany volume.
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: shop-140-vol
spec:
  capacity:
    storage: 2Gi
  accessModes:
  - ReadWriteOnce
  storageClassName: shop-140-manual
  hostPath:
    path: /tmp/shop-140-vol
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: media-files
spec:
  accessModes:
  - ReadWriteMany
  storageClassName: shop-140-manual
  volumeName: shop-140-vol
  resources:
    requests:
      storage: 1Gi
---
apiVersion: v1
kind: Secret
metadata:
  name: media-app
stringData:
  media: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: media
spec:
  replicas: 1
  selector:
    matchLabels:
      app: media
  template:
    metadata:
      labels:
        app: media
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: media
        image: lab.test/app:1.0
        command:
        - /app/media
        ports:
        - name: http
          containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        - name: files
          mountPath: /files
      volumes:
      - name: app
        secret:
          secretName: media-app
          defaultMode: 365
      - name: files
        persistentVolumeClaim:
          claimName: media-files
