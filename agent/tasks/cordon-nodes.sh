# An admin's cordon, drain or uncordon. A cordon that something else made stays its own.

declare_task cordon-nodes steward task_cordon_nodes can_read_cluster is_joined

carry_out_order() {
  local order cordon patience
  order=$(argument order)
  cordon=$(cordon_of "$1") || return 1
  case $order:${cordon:-missing} in
    *:missing) give_up "It has no Node object." ;;
    uncordon:Node:other) give_up "Rollcall did not cordon it. If it may take pods again, run: kubectl uncordon $1" ;;
    uncordon:*) set_cordon "$1" null null ;;
    cordon:Node:other) echo "Something else had cordoned it, so Rollcall will not uncordon it." ;;
    *:Node:other | *:Node:admin) ;;
    *) set_cordon "$1" true null '"admin"' ;;
  esac || return
  [ "$order" = drain ] || return 0
  patience=$(confirmation_seconds "$1")
  evict_pods "$1" "drain it again" "$patience" || return
  [ "$patience" = 0 ] || echo "It is not Ready, so its kubelet may not have stopped the pods that were evicted."
}

task_cordon_nodes() {
  case $(argument order) in cordon | drain | uncordon) ;; *) refuse order || return ;; esac
  # shellcheck disable=SC2046 # One word a node.
  try_each carry_out_order $(argument nodes)
}
