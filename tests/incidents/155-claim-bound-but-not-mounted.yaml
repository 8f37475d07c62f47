namespace: shop-155
target: statefulset/queue
question: queue loses all its messages whenever the pod is recreated even though the PVC is Bound
healthy: false
settled: pod/queue-0\S*\s+1/1\s+Running
cause: The data directory /data is the emptyDir volume data; the claim template storage is bound but never mounted.
evidence:
- empty.?dir
- storage|claim|pvc
fix: Mount the claim template storage at /data and drop the emptyDir.
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: shop-155-disk
spec:
  capacity:
    storage: 1Gi
  accessModes:
  - ReadWriteOnce
  persistentVolumeReclaimPolicy: Retain
  hostPath:
    path: /tmp/shop-155-disk
    type: DirectoryOrCreate
  storageClassName: shop-155
---
apiVersion: v1
kind: Service
metadata:
  name: queue
spec:
  selector:
    app: queue
  ports:
  - name: http
    port: 80
    targetPort: 8080
  clusterIP: None
---
apiVersion: v1
kind: Secret
metadata:
  name: queue-app
stringData:
  queue: |
    #!/bin/sh
    [ -f /data/wal ] || echo "INFO no journal in /data, initialising an empty store"; touch /data/wal
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: queue
spec:
  selector:
    matchLabels:
      app: queue
  template:
    metadata:
      labels:
        app: queue
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: queue
        image: lab.test/app:1.0
        command:
        - /app/queue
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
        - name: queue-code
          mountPath: /app
        - name: data
          mountPath: /data
      volumes:
      - name: queue-code
        secret:
          secretName: queue-app
          defaultMode: 365
      - name: data
        emptyDir: {}
  replicas: 1
  serviceName: queue
  volumeClaimTemplates:
  - metadata:
      name: storage
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
      storageClassName: shop-155
