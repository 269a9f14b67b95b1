---
apiserver_flags: {}
apiserver_mounts: {}
apiserver_files: {}
apiserver_restart: false
apiserver_timeout: 240
apiserver_settle: 10
