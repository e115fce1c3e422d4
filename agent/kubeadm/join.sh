# Brings the node into a kubeadm cluster, from wherever the last agent left off.

declare_state progress outlook

RECOVERY_SECONDS=30
# Waits are short while a cluster boots. After this many, the wait is for something slow.
EAGER_WAITS=100
LONGEST_WAIT_SECONDS=600

# say TEXT: logs it once however often it repeats, and keeps it for `status`.
say() {
  holds "$STATE_DIR/progress" "$1" && return
  log "$1"
  store progress "$1"
}

tell_rollcall() {
  # Longer than other calls: before init, Rollcall may be attaching a reserved IP.
  call_api 60 "$(stored registration credential)" /v1/join "$1" && return
  say "cannot join yet: $PROBLEM"
  return 1
}

join_request() {
  local line missing=''
  missing=$(printf '%s\n' "$1" | while read -r line; do [ -z "$line" ] || printf ',%s' "$(json_string "$line")"; done)
  printf '{%s"missing":[%s],"kubeletVersion":"%s","kubeadmVersion":%s,"nodeInfo":%s,"takesFiles":true}' "$(epoch_field)" "${missing#,}" \
    "$(machine_kubelet_version)" "$(json_string "$(kubeadm version -o short 2>/dev/null)")" "$(node_info_json '')"
}

has_wrong_version() {
  [ -n "$(required kubernetesVersion)" ] && [ "$(machine_kubelet_version)" != "$(required kubernetesVersion)" ]
}

# While the file `outlook` exists, heartbeats keep in it a digest of what Rollcall would answer.
is_waiting_long() {
  [ -e "$STATE_DIR/outlook" ]
}

# Until that changes. A Rollcall that tells none is asked every 30 s.
wait_long() {
  local outlook waited=0
  is_waiting_long || store outlook ''
  outlook=$(stored outlook digest)
  while [ "$(stored outlook digest)" = "$outlook" ] && [ "$waited" -lt "$LONGEST_WAIT_SECONDS" ] && ! is_member; do
    [ -n "$outlook" ] || [ "$waited" -lt 30 ] || break
    nap 5000
    waited=$((waited + 5))
  done
}

ask_to_join() {
  local action
  if [ "$WAITS" = 0 ] || [ "$WAITS" -gt "$EAGER_WAITS" ]; then
    fetch_requirements || { say "cannot join yet: $PROBLEM" && return 1; }
  fi
  find_missing
  MISSING=$(printf '%s\n' "$MISSING" "$(missing_address)" | grep .)
  tell_rollcall "$(join_request "$MISSING")" || return 1
  action=$(reply action)
  case $action in
    init | join) attempt "$action" ;;
    *)
      say "waiting to join: $(reply reason)"
      [ -z "$MISSING" ] || return 1
      WAITS=$((WAITS + 1))
      [ "$WAITS" -gt "$EAGER_WAITS" ] || nap $((1000 + $(backoff_ms 9 2)))
      ;;
  esac
}

attempt() {
  local error
  WAITS=0
  rm -f "$STATE_DIR/outlook"
  say "running kubeadm $1"
  if ! error=$(stage_attempt "$1" 2>&1); then
    report_failure setup "$error"
    return 1
  fi
  set_state attempting "$1" || return 1
  if run_kubeadm "$1"; then set_state finished; else fail_attempt; fi
}

report_failure() {
  say "kubeadm failed in the phase $1: $2"
  # As patient as tell_rollcall: a report still on its way would end the init or join lock that the next request gets.
  call_api 60 "$(stored registration credential)" /v1/join \
    "{\"outcome\":\"failed\",\"phase\":$(json_string "$1"),\"error\":$(json_string "$2")}"
}

fail_attempt() {
  local error
  error=$(kubeadm_error)
  set_state failed && undo_attempt
  report_failure "$(failed_phase)" "$error"
  return 1
}

is_working() {
  as_kubelet get node "$(stored registration name)" >/dev/null 2>&1 || return 1
  is_control_plane || return 0
  is_apiserver_ready "$(preferred_address)" && { [ ! -e "$ETCD_MANIFEST" ] || [ "$(etcd_role)" = voter ]; }
}

# The agent or the machine stopped while kubeadm ran. A node that works is kept; an init that nobody joined is done again.
recover_attempt() {
  local seconds=0
  while [ "$(stored membership action)" = join ] && [ "$seconds" -lt "$RECOVERY_SECONDS" ]; do
    [ -e "$KUBELET_CONF" ] || [ -e "$KUBE_DIR/bootstrap-kubelet.conf" ] || break
    if is_working; then
      ! is_control_plane || kubeadm join phase control-plane-join mark-control-plane --config "$STATE_DIR/kubeadm.yaml" || return 1
      rm -f "$KUBE_DIR/bootstrap-kubelet.conf"
      set_state finished
      return
    fi
    nap 2000
    seconds=$((seconds + 2))
  done
  fail_attempt
}

success_report() {
  local member endpoint
  printf '{%s"outcome":"done","caHash":"%s","alreadyMember":%s' "$(epoch_field)" "$(ca_hash)" "$(boolean is_joined)"
  if is_control_plane && [ -e "$KUBE_DIR/admin.conf" ]; then
    member=$(list_members "$(local_etcd)" | own_member | cut -d';' -f1)
    endpoint=$(sed -n 's|^ *server: https://||p' "$KUBE_DIR/admin.conf" | head -n 1)
    printf '%s,"endpoint":%s' "${member:+,\"memberId\":\"$member\"}" "$(json_string "$endpoint")"
  fi
  printf '}'
}

# The steward would get to it within a heartbeat, but no pod can start until then.
take_pod_cidrs() {
  local cidrs
  cidrs=$(stored registration podCIDRs)
  [ -z "$cidrs" ] || set_pod_cidrs as_kubelet "$(stored registration name)" "$cidrs" >/dev/null 2>&1
}

report_success() {
  # kubeadm did not build this cluster, so nothing can join it, and Rollcall knows this node by adoption alone.
  if is_joined && [ ! -e "$KUBELET_CONF" ]; then IS_SETTLED=true && return; fi
  if is_in_state finished; then take_pod_cidrs; fi
  if ! tell_rollcall "$(success_report)"; then
    # Another node ran init meanwhile. This one's cluster was never published, so nobody is in it.
    if [ "$PROBLEM_CODE" = grant_lost ] && [ "$(stored membership action)" = init ]; then set_state failed; fi
    # A restored database has forgotten that it told this node to join.
    if [ "$PROBLEM_CODE" = grant_lost ] && [ "$(stored membership action)" = join ]; then set_state joined; fi
    return 1
  fi
  set_state joined || return 1
  forget_attempt_files
  rm -f "$STATE_DIR/progress"
  log "this node is in the cluster"
  IS_SETTLED=true
}

# Something else put this machine in a cluster. It is never reset for that.
take_as_found() {
  # As on a machine where an admin has restored this cluster by hand.
  if ! has_proxy && grep -qsF "https://$LOCAL_PROXY" "$KUBELET_CONF" "$KUBE_DIR/admin.conf" && is_control_plane; then
    mkdir -p "$CONFIG_DIR" && start_proxy "$(local_apiserver)" || return 1
  fi
  # First, because it pauses the cluster before this node can be given a task.
  if can_read_cluster; then adopt_cluster '' >/dev/null || return 1; fi
  set_state joined none
}

take_next_step() {
  case $(stored membership state) in
    attempting) recover_attempt ;;
    failed) undo_attempt ;;
    finished | joined) report_success ;;
    reset | restoring) IS_SETTLED=true ;;
    fenced) rejoin_after_restore ;;
    foreign)
      say "this disk was copied from a node of a cluster. Run 'rollcall-agent reset --only cleanup', then 'leave' and 'forget'."
      IS_SETTLED=true
      ;;
    *) if is_member; then take_as_found; else ask_to_join; fi ;;
  esac
}

join_cluster() {
  local failures=0 status
  IS_SETTLED=false WAITS=0 RETRY_AFTER=0
  until $IS_SETTLED; do
    lock_kubeadm
    take_next_step
    status=$?
    unlock_kubeadm
    if [ "$status" = 0 ] && [ "$WAITS" -gt "$EAGER_WAITS" ] && ! $IS_SETTLED; then wait_long; fi
    [ "$status" != 0 ] || continue
    failures=$((failures + 1)) WAITS=0
    nap "$(retry_delay_ms "$failures" 120)"
  done
  rm -f "$STATE_DIR/outlook"
  if is_joined && [ -e "$KUBELET_CONF" ]; then beat_now; fi
}

# What a heartbeat says of membership. An attempt does not count until Rollcall has accepted it.
is_member() {
  case $(stored membership state) in
    joined) return 0 ;;
    '') has_kubelet_credentials ;;
    *) return 1 ;;
  esac
}

after_heartbeat_join() {
  if is_waiting_long && ! holds "$STATE_DIR/outlook" "digest=$(reply joinOutlook)"; then store outlook "digest=$(reply joinOutlook)"; fi
  [ "$(reply bootstrap)" = kubeadm ] || return 0
  is_in_state reset && return
  # A copy registers as a new node, which has not joined. So an admin has said that this machine is the node itself.
  if is_in_state foreign && [ "$(reply joined)" = true ] && set_state joined; then
    rm -f "$STATE_DIR/progress"
    log "this machine has its node back"
  fi
  if [ "$(reply joined)" != true ] || ! is_joined; then start_job join_cluster; fi
}
