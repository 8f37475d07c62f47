namespace: shop-59
target: deployment/router
question: why is router in CrashLoopBackOff
healthy: false
settled: BackOff\s+pod/router-\S+\s+Back-off restarting
cause: The subPath routes.yml is no key of ConfigMap router-config (it has routes.yaml), so an empty directory is mounted.
evidence:
- subPath
- routes\.yaml
fix: Change the subPath to routes.yaml.
---
apiVersion: v1
kind: ConfigMap
metadata: {name: router-config}
data: {routes.yaml: 'routes: []'}
---
apiVersion: v1
kind: Secret
metadata: {name: router-app}
stringData:
  router: |
    #!/bin/sh
    cat /etc/router/routes.yml || exit 1
    echo ok > /tmp/healthz; echo "listening on :8080"; exec httpd -f -p 8080 -h /tmp
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: router}
spec:
  selector:
    matchLabels: {app: router}
  template:
    metadata:
      labels: {app: router}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: router
        image: lab.test/app:1.0
        command: [/app/router]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: router-app, mountPath: /app}
        - {name: config, mountPath: /etc/router/routes.yml, subPath: routes.yml}
      volumes:
      - name: router-app
        secret: {secretName: router-app, defaultMode: 365}
      - name: config
        configMap: {name: router-config}
