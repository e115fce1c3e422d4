# Lets etcd take writes again. If a member is over its quota after all, etcd raises the alarm anew.

declare_task clear-alarm steward disarm_nospace can_read_cluster is_joined
