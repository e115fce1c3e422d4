# Gives kube-proxy its configuration, and restarts its pods. If one of them then fails, the old configuration comes back.

declare_task configure-kube-proxy steward task_configure_kube_proxy can_read_cluster is_joined is_kubeadms_node

# On the ConfigMap and on the pods, with the id of the rollout that changed them.
PROXY_MARK=rollcall-rollout
PROXY_BEFORE=rollcall-previous-config
PROXY_WRITTEN=rollcall-written-at

# A kubelet mounts a ConfigMap from its cache, and kube-proxy reads it once. After an apiserver's restart, that cache
# can be stale for two backoffs of up to a minute: one to watch again, and one to list.
KUBELET_CACHE_SECONDS=120
# On a busy machine, a kube-proxy that cannot run takes several seconds to find that out.
PROXY_STEADY_SECONDS=20

# of_kube_proxy KIND JSONPATH
of_kube_proxy() {
  as_admin get "$1" kube-proxy --namespace kube-system --ignore-not-found --output "jsonpath=$2"
}

# write_proxy_config BASE64 MARK_JSON BEFORE_JSON
write_proxy_config() {
  local lines
  lines=$(printf %s "$1" | base64 -d | sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n') && [ -n "$lines" ] || return 1
  printf '{"metadata":{"annotations":{"%s":%s,"%s":%s,"%s":"%s"}},"data":{"config.conf":"%s"}}' \
    "$PROXY_MARK" "$2" "$PROXY_BEFORE" "$3" "$PROXY_WRITTEN" "$(date +%s)" "$lines" >"$WORK/patch"
  as_admin patch configmap kube-proxy --namespace kube-system --type merge --patch-file "$WORK/patch" >/dev/null
}

kubelets_have_proxy_config() {
  local written age
  written=$(of_kube_proxy configmap "{.metadata.annotations.$PROXY_WRITTEN}") || return 1
  is_made_of '0-9' "$written" || written=0
  age=$(($(date +%s) - written))
  # Without its sign, so that a clock that was set back holds nothing up for long.
  [ "${age#-}" -lt "$KUBELET_CACHE_SECONDS" ] || return 0
  echo "Giving kubelets $KUBELET_CACHE_SECONDS s to see the new ConfigMap, before its pods restart."
  return 1
}

# mark_proxy_pods MARK
mark_proxy_pods() {
  as_admin patch daemonset kube-proxy --namespace kube-system --type merge \
    --patch "{\"spec\":{\"template\":{\"metadata\":{\"annotations\":{\"$PROXY_MARK\":\"$1\"}}}}}" >/dev/null
}

# failing_proxy_pod MARK. It has no readiness probe, so one that keeps exiting is Ready for moments.
failing_proxy_pod() {
  local container='.status.containerStatuses[0]'
  as_admin get pods --namespace kube-system --selector k8s-app=kube-proxy --output \
    "jsonpath={range .items[*]}{.metadata.name};{.metadata.annotations.$PROXY_MARK};{$container.restartCount};{$container.ready}{\"\\n\"}{end}" |
    awk -F';' -v mark="$1" '$2 == mark && $3 > 0 && $4 == "false" { print $1; exit }'
}

# proxy_pods_are_steady MARK
proxy_pods_are_steady() {
  local latest pods
  latest=$(date -u -d "@$(($(date +%s) - PROXY_STEADY_SECONDS))" +%Y-%m-%dT%H:%M:%SZ) || return 1
  pods=$(as_admin get pods --namespace kube-system --selector k8s-app=kube-proxy --output \
    "jsonpath={range .items[*]}{.metadata.annotations.$PROXY_MARK};{.status.containerStatuses[0].state.running.startedAt}{\"\\n\"}{end}") || return 1
  printf '%s\n' "$pods" | awk -F';' -v mark="$1" -v latest="$latest" '$1 == mark && ($2 == "" || $2 > latest) { exit 1 }' && return
  echo "Waiting for its pods to have run for $PROXY_STEADY_SECONDS s."
  return 1
}

# restore_proxy POD MARK
restore_proxy() {
  local said
  said=$(as_admin logs "$1" --namespace kube-system --tail 400 2>&1 | without_secrets | complaints)
  write_proxy_config "$(of_kube_proxy configmap "{.metadata.annotations.$PROXY_BEFORE}")" null null && mark_proxy_pods "before-$2" || return 1
  give_up "$1 did not come back, so the old configuration is back. It said: $said"
}

configure_kube_proxy() {
  local mark found live output status pod
  mark=$(argument rollout)
  is_made_of '0-9a-z' "$mark" || give_up "refusing malformed rollout" || return
  found=$(of_kube_proxy daemonset '{.kind}') || return 1
  [ -n "$found" ] || return 0
  found=$(of_kube_proxy configmap "{.metadata.annotations.$PROXY_MARK}") || return 1
  if [ "$found" != "$mark" ]; then
    live=$(config_map kube-proxy config.conf) && fetch_configuration "$live" || return 1
    write_proxy_config "$(reply kubeProxyConfiguration)" "\"$mark\"" "\"$(printf '%s\n' "$live" | base64 | tr -d '\n')\"" || return 1
  fi
  kubelets_have_proxy_config && mark_proxy_pods "$mark" || return 1
  output=$(as_admin rollout status daemonset/kube-proxy --namespace kube-system --timeout "${TRY_SECONDS}s" 2>&1)
  status=$?
  pod=$(failing_proxy_pod "$mark")
  [ -z "$pod" ] || restore_proxy "$pod" "$mark" || return
  [ "$status" = 0 ] || { progress_in "$output" && return 1; }
  proxy_pods_are_steady "$mark"
}

task_configure_kube_proxy() {
  try_each configure_kube_proxy kube-proxy
}
