namespace: shop-65
target: cronjob/digest
question: there is an Error pod under digest, do I need to worry
healthy: true
then:
- - create
  - job
  - digest-mon
  - --from=cronjob/digest
- - wait
  - job/digest-mon
  - --for=condition=Failed
  - --timeout=200s
- - patch
  - configmap/digest
  - --patch={"data":{"RELAY":"up"}}
- - create
  - job
  - digest-tue
  - --from=cronjob/digest
settled: \A(?=[\s\S]*digest-mon\s+Failed)(?=[\s\S]*digest-tue\s+Complete)
cause: An earlier run failed and the latest one succeeded.
evidence:
- (?<!un)(?<!not )(?<!n't )healthy|no (\w+ ){0,2}(problem|issue|fault|failure|action)|nothing (\w+ ){0,2}(wrong|broken|to fix)|(is|are|looks?) (?!not )(\w+ )?(fine|ok)|(?<!not )(?<!n't )(working|running|operating) (normally|correctly|as expected)|(?<![不未非])(?<!无法)(?<!不能)(?<!未能)(正常|健康)(?!检查)|没有?(发现)?(问题|异常|故障)|未发现|无(异常|故障|需)
fix: No action is needed.
---
apiVersion: v1
kind: Secret
metadata: {name: digest-app}
stringData:
  digest: |
    #!/bin/sh
    [ "$RELAY" = up ] || { echo "ERROR relay said 421 try again later"; exit 1; }
    echo "sent 120 digests"
---
apiVersion: v1
kind: ConfigMap
metadata: {name: digest}
data: {RELAY: down}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: digest}
spec:
  schedule: 0 6 29 2 *
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
          - name: digest
            image: lab.test/app:1.0
            command: [/app/digest]
            resources:
              requests: {cpu: 2m, memory: 16Mi}
              limits: {memory: 64Mi}
            envFrom:
            - configMapRef: {name: digest}
            volumeMounts:
            - {name: digest-app, mountPath: /app}
          volumes:
          - name: digest-app
            secret: {secretName: digest-app, defaultMode: 365}
