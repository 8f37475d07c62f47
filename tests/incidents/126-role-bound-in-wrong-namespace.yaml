namespace: shop-126
target: deployment/flag-sync
question: flag-sync is green but flags never update. we did give it a role
healthy: false
settled: 'pod/flag-sync-\S+\s+1/1\s+Running\s+\d+(?: \([^)]*\))?\s+(?:2[5-9]s|[3-9]\ds|\d{3}s|\d+m)'
cause: RoleBinding flag-sync names the ServiceAccount in namespace staging instead of this one, so listing configmaps is forbidden.
evidence:
- role.?binding|绑定
- staging
fix: Set the RoleBinding subject's namespace to the workload's own.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flag-sync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: flag-sync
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
  name: flag-sync
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: flag-sync
subjects:
- kind: ServiceAccount
  name: flag-sync
  namespace: staging
---
apiVersion: v1
kind: Secret
metadata:
  name: flag-sync-app
stringData:
  flag-sync: |
    #!/bin/sh
    t() { date -u +%Y-%m-%dT%H:%M:%SZ; }
    cat <<END
    I0102 $(date +%T).104211       1 main.go:61] starting informers
    END
    mkdir -p /tmp/w; echo ok > /tmp/w/healthz; httpd -p 8080 -h /tmp/w
    while :; do
    cat <<END
    W0102 $(date +%T).220931       1 reflector.go:539] failed to list *v1.ConfigMap: configmaps is forbidden: User "system:serviceaccount:shop-126:flag-sync" cannot list resource "configmaps" in API group "" in the namespace "shop-126"
    END
    sleep 8; done
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flag-sync
spec:
  template:
    metadata:
      labels:
        app: flag-sync
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: flag-sync
        image: lab.test/app:1.0
        command:
        - /app/flag-sync
        resources:
          requests:
            cpu: 5m
            memory: 16Mi
          limits:
            memory: 64Mi
        volumeMounts:
        - name: app
          mountPath: /app
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
          periodSeconds: 5
          timeoutSeconds: 3
      volumes:
      - name: app
        secret:
          secretName: flag-sync-app
          defaultMode: 365
      serviceAccountName: flag-sync
  replicas: 1
  selector:
    matchLabels:
      app: flag-sync
