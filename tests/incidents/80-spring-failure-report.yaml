namespace: shop-80
target: deployment/loyalty
question: loyalty 一直 CrashLoopBackOff 是什么原因
healthy: false
settled: (?s)0/1\s+(Error|CrashLoopBackOff).*Back-off restarting
cause: No datasource url is set, as the profile prd does not exist.
evidence:
- 退出.*DataSource.*url.{0,20}not specified
fix: Use the profile prod.
---
apiVersion: v1
kind: Secret
metadata: {name: loyalty-app}
stringData:
  loyalty: |
    #!/bin/sh
    cat >&2 <<'END'
    2027-01-02 10:00:01.120  INFO 1 --- [main] c.s.Loyalty : The following 1 profile is active: "prd"
    2027-01-02 10:00:03.410  INFO 1 --- [main] o.a.c.core.StandardService : Stopping service [Tomcat]
    Error starting ApplicationContext. To display the condition evaluation report re-run your application with 'debug' enabled.
    2027-01-02 10:00:03.502 ERROR 1 --- [main] o.s.b.d.LoggingFailureAnalysisReporter :

    ***************************
    APPLICATION FAILED TO START
    ***************************

    Description:

    Failed to configure a DataSource: 'url' attribute is not specified and no embedded datasource could be configured.

    Reason: Failed to determine a suitable driver class

    Action:

    Consider the following:
      If you want an embedded database, please put it on the classpath.
      If you have database settings to be loaded from a particular profile you may need to activate it.
    END
    exit 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: loyalty}
spec:
  selector:
    matchLabels: {app: loyalty}
  template:
    metadata:
      labels: {app: loyalty}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: loyalty
        image: lab.test/app:1.0
        command: [/app/loyalty]
        resources:
          requests: {cpu: 5m, memory: 16Mi}
          limits: {memory: 64Mi}
        volumeMounts:
        - {name: app, mountPath: /app}
        env:
        - {name: SPRING_PROFILES_ACTIVE, value: prd}
      volumes:
      - name: app
        secret: {secretName: loyalty-app, defaultMode: 365}
