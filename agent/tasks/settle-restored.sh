# The last of a restore, once the cluster's endpoint leads to this node.

declare_task settle-restored node task_settle_restored is_installed can_restore

# kube-proxy, CoreDNS and the usual CNIs. Other workloads list again by themselves, when their watch finds a compaction.
CACHING_WORKLOADS='kube-proxy|coredns|kube-flannel-ds|cilium|calico-node'

restart_caches() {
  local kind namespace name
  as_admin get daemonsets,deployments --all-namespaces \
    --output 'jsonpath={range .items[*]}{.kind} {.metadata.namespace} {.metadata.name}{"\n"}{end}' >"$WORK/workloads" || return 1
  grep -E "^[A-Za-z]+ (kube-system|kube-flannel|calico-system) ($CACHING_WORKLOADS)\$" "$WORK/workloads" | while read -r kind namespace name; do
    as_admin rollout restart "$kind/$name" --namespace "$namespace" || exit 1
  done
}

is_endpoint_serving() {
  kubectl --kubeconfig "$KUBE_DIR/admin.conf" --cache-dir "$STATE_DIR/kubectl" --request-timeout 5s get --raw /readyz >/dev/null 2>&1
}

# The add-on phase is left out, which keeps the owner's edits to CoreDNS and kube-proxy.
finish_init() {
  within 300 is_endpoint_serving || { echo "error: the cluster's endpoint does not lead to this node yet" >&2 && return 1; }
  restore_phase upload-config all && restore_phase mark-control-plane || return 1
  take_pod_cidrs
  restore_phase kubelet-finalize all
}

task_settle_restored() {
  # A restart may have come between the end of this task and its answer.
  [ -e "$RESTORE_DIR/ready" ] || return 0
  if is_from_backup; then finish_init; else systemctl restart kubelet.service; fi && restart_caches || return 1
  forget_attempt_files
  rm -f "$RESTORE_DIR/ready" && rm -rf "$RESTORE_DIR"
}
