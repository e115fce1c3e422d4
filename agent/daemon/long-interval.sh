# A worker whose Lease is fresh may be told a long interval. It still looks at itself as often as it used to call, and
# calls as soon as anything differs. Rollcall counts on that: it takes a stale Lease and no call for missed heartbeats.

LEASE_FRESH_SECONDS=20
# A heartbeat that timed out may still arrive, and undo what a later one was told.
BEATS_AFTER_FAILURE=2

# The kubelet wrote the time by this machine's clock. Reading it also tries the kubelet's own way to the apiservers.
is_lease_fresh() {
  local renewed
  renewed=$(as_kubelet get --raw "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$(stored registration name)" \
    </dev/null 2>/dev/null 9>&- | json_field spec.renewTime | cut -c1-19 | tr -cd 0-9)
  is_number "$renewed" && [ "$renewed" -ge "$(date -u -d "@$(($(date +%s) - LEASE_FRESH_SECONDS))" +%Y%m%d%H%M%S)" ]
}

may_rest_long() {
  [ -n "$CHECK_SECONDS" ] && [ "$GOOD_BEATS" -ge "$BEATS_AFTER_FAILURE" ] && is_joined && is_lease_fresh
}

# After a check: whether a heartbeat would say anything new, or has to take the doorbell's place.
has_something_to_say() {
  $HAS_NEWS || ! is_job_running await_news || [ "$(heartbeat_facts "$(node_addresses)")" != "$FACTS_SENT" ] && return
  refresh_node_info
  [ -n "$NODE_INFO_DUE" ]
}

# rest_long APISERVERS_VERSION: returns when the next heartbeat is due.
rest_long() {
  local rested=0
  until $HAS_NEWS; do
    nap $((INTERVAL * 1000))
    rested=$((rested + INTERVAL))
    if [ $((rested + INTERVAL)) -gt "$LONG_SECONDS" ] || has_something_to_say; then break; fi
    NODE_INFO_AGE=$((NODE_INFO_AGE + INTERVAL))
    after_heartbeat_follow "$1" false
    start_upkeep
  done
  # Less the one interval that its last heartbeat counted.
  NODE_INFO_SENT_AGE=$((NODE_INFO_SENT_AGE + rested - INTERVAL))
}
