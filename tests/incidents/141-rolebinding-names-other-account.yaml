namespace: shop-141
target: deployment/flag-watcher
question: flag-watcher gets forbidden even though I gave the role list on configmaps
healthy: false
settled: \A(?=[\s\S]*Readiness probe failed.*404)(?=[\s\S]*pod/flag-watcher-\S+\s+0/1\s+Running)
cause: The pod sets no serviceAccountName and runs as the default ServiceAccount, while the RoleBinding grants the role to ServiceAccount flag-watcher.
evidence:
- service.?account|服务账[号户]
- default|默认
- serviceAccountName|binding|bound|绑定
fix: 'Set serviceAccountName: flag-watcher in the pod template.'
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flag-watcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flag-reader
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: flag-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: flag-reader
subjects:
- kind: ServiceAccount
  name: flag-watcher
  namespace: shop-141
---
apiVersion: v1
kind: Secret
metadata:
  name: flag-watcher-app
stringData:
  watcher: |
    #!/bin/sh
    httpd -p 8080 -h /tmp
    while :; do echo "E$(date +'%m%d %T').104211       1 reflector.go:158] failed to list *v1.ConfigMap: configmaps is forbidden: User \"system:serviceaccount:shop-141:default\" cannot list resource \"configmaps\" in API group \"\" in the namespace \"shop-141\""; sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flag-watcher
spec:
  replicas: 1
  selector:
    matchLabels:
      app: flag-watcher
  template:
    metadata:
      labels:
        app: flag-watcher
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: watcher
        image: lab.test/app:1.0
        command:
        - /app/watcher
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
          secretName: flag-watcher-app
          defaultMode: 365
