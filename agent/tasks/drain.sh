# Evicts the pods of a node that is being reset.

declare_task drain steward task_drain can_read_cluster is_joined

# A short try at a time, so that a disruption budget does not keep the steward from its other tasks.
task_drain() {
  local name found
  name=$(argument name)
  is_node_name "$name" || refuse "node name" || return
  found=$(cordon_of "$name") || return 1
  [ "$found" != Node: ] || set_cordon "$name" true null '"retirement"' || return 1
  [ -z "$found" ] || as_admin drain "$name" --ignore-daemonsets --delete-emptydir-data --force --timeout 20s \
    --skip-wait-for-delete-timeout "$(confirmation_seconds "$name")"
}
