apiVersion: v2
name: remora
description: Global illumination as a service
type: application
version: 0.3.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
