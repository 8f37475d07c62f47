namespace: shop-137
target: daemonset/log-shipper
question: log-shipper 起不来，镜像 app:1.1 明明是有的啊
healthy: false
settled: Init:(ImagePullBackOff|ErrImagePull)
cause: Init container render-config names the image lab.test/apps:1.1 (repository apps, not app), which cannot be pulled; the main container image is fine.
evidence:
- apps:1\.1|lab\.test/apps
- \binit|render-config|初始化
fix: Set the init container's image to lab.test/app:1.1.
---
apiVersion: v1
kind: Secret
metadata:
  name: log-shipper-app
stringData:
  render-config: |
    #!/bin/sh
    echo rendered
  shipper: |
    #!/bin/sh
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: log-shipper
spec:
  selector:
    matchLabels:
      app: log-shipper
  template:
    metadata:
      labels:
        app: log-shipper
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
      - name: render-config
        image: lab.test/apps:1.1
        command:
        - /app/render-config
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
      containers:
      - name: shipper
        image: lab.test/app:1.1
        command:
        - /app/shipper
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
      volumes:
      - name: app
        secret:
          secretName: log-shipper-app
          defaultMode: 365
