apiVersion: v2
name: kubehand
description: A Kubernetes ChatOps bot that explains what is broken and changes nothing without approval.
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [chatops, slack, feishu, troubleshooting]
