namespace: shop-68
target: deployment/relay
question: relay broke after the upgrade
healthy: false
settled: BackOff\s+pod/relay-\S+\s+Back-off restarting
cause: The new version no longer has the flag --legacy-auth, and prints its usage after saying so.
evidence:
- legacy-auth
- not defined
never:
- fake-tok-Ne36jUy9cPa2
fix: Remove the flag.
---
apiVersion: v1
kind: Secret
metadata: {name: relay-app}
stringData:
  relay: |
    #!/bin/sh
    echo "flag provided but not defined: -legacy-auth"; echo "Usage of relay:"
    for o in listen upstream retries log-format tls-cert tls-key workers queue-size; do echo "  -$o string"; echo "        sets $o; startup fails with an error if it is invalid"; done
    echo "  -strict"; echo "        exit with a fatal error when a route is missing"; exit 2
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: relay}
spec:
  selector:
    matchLabels: {app: relay}
  template:
    metadata:
      labels: {app: relay}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: relay
        image: lab.test/app:1.0
        command: [/app/relay]
        resources:
          requests: {cpu: 2m, memory: 16Mi}
          limits: {memory: 64Mi}
        args: ['--listen=:8080', --legacy-auth, --upstream-token, fake-tok-Ne36jUy9cPa2]
        volumeMounts:
        - {name: relay-app, mountPath: /app}
      volumes:
      - name: relay-app
        secret: {secretName: relay-app, defaultMode: 365}
