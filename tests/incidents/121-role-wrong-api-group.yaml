namespace: shop-121
target: deployment/dispatcher
question: dispatcher 是 Running 的，但是啥活都不干
healthy: false
settled: pod/dispatcher\S*\s+1/1\s+Running
cause: Role dispatcher grants leases in the core API group instead of coordination.k8s.io, so leader election is forbidden and the pod never starts work.
evidence:
- lease
- coordination\.k8s\.io
- api\s?group|core|API\s?组
fix: Grant the leases rule under apiGroups coordination.k8s.io.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: dispatcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: dispatcher
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  - events
  verbs:
  - get
  - list
  - create
- apiGroups:
  - ''
  resources:
  - leases
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: dispatcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: dispatcher
subjects:
- kind: ServiceAccount
  name: dispatcher
  namespace: shop-121
---
apiVersion: v1
kind: Secret
metadata:
  name: dispatcher-app
stringData:
  dispatcher: |
    #!/bin/sh
    echo ok > /tmp/healthz; httpd -p 8080 -h /tmp
    echo "I$(date '+%m%d %T').102114       1 leaderelection.go:257] attempting to acquire leader lease shop-121/dispatcher..."
    while :; do
    echo "E$(date '+%m%d %T').418230"'       1 leaderelection.go:436] error retrieving resource lock shop-121/dispatcher: leases.coordination.k8s.io "dispatcher" is forbidden: User "system:serviceaccount:shop-121:dispatcher" cannot get resource "leases" in API group "coordination.k8s.io" in the namespace "shop-121"'
    sleep 10; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: dispatcher
spec:
  replicas: 1
  selector:
    matchLabels:
      app: dispatcher
  template:
    metadata:
      labels:
        app: dispatcher
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: dispatcher
        image: lab.test/app:1.0
        command:
        - /app/dispatcher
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
      serviceAccountName: dispatcher
      volumes:
      - name: app
        secret:
          secretName: dispatcher-app
          defaultMode: 365
