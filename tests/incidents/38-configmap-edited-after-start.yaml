namespace: shop-38
target: deployment/promo
question: I set the discount to 20 but promo still gives 10
healthy: false
then:
- - patch
  - configmap/promo-settings
  - -p
  - '{"data":{"DISCOUNT":"20"}}'
settled: pod/promo-\S+\s+1/1\s+Running
cause: DISCOUNT comes from a ConfigMap that was edited after the pod started.
evidence:
- promo-settings
- restart
fix: Restart the Deployment.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: promo-settings}
data: {DISCOUNT: '10'}
---
apiVersion: v1
kind: Secret
metadata: {name: promo-app}
stringData:
  promo: |
    #!/bin/sh
    sleep 2
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: promo}
spec:
  selector:
    matchLabels: {app: promo}
  template:
    metadata:
      labels: {app: promo}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: promo
        image: lab.test/app:1.0
        command: [/app/promo]
        volumeMounts:
        - {name: app, mountPath: /app}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 5
          timeoutSeconds: 3
        envFrom:
        - configMapRef: {name: promo-settings}
      volumes:
      - name: app
        secret: {secretName: promo-app, defaultMode: 365}
