# When the agent looks at the cluster's epoch: with each heartbeat, on learning of its removal, and at boot.

FENCE_UNIT=rollcall-fence.service
# After that the control plane starts unchecked, since an outage of Rollcall must not keep a cluster down.
FENCE_WAIT_SECONDS=15

fence_unit() {
  cat <<UNIT
[Unit]
Description=Keeps a control plane from before a restore from starting
Wants=network-online.target
After=network-online.target
Before=kubelet.service $AGENT_UNIT

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=$(installed_program) fence
TimeoutStartSec=60

[Install]
WantedBy=multi-user.target
UNIT
}

install_fence() {
  write_file "$UNIT_DIR/$FENCE_UNIT" 644 "$(fence_unit)" && systemctl enable --quiet "$FENCE_UNIT"
}

is_epoch_settled() {
  ask_for_epoch || [ "$PROBLEM_CODE" = unknown_node ]
}

# The kubelet starts static pods without asking, so this runs before it.
command_fence() {
  is_control_plane || return 0
  if ! within "$FENCE_WAIT_SECONDS" is_epoch_settled || [ -n "$PROBLEM_CODE" ]; then
    log "the control plane starts unchecked, since Rollcall cannot say whether the cluster has been restored: $PROBLEM"
  elif is_of_old_epoch; then
    set_static_pods_aside || die "cannot move the static pods aside"
    log "the cluster has been restored since this machine last ran, so its control plane does not start"
  fi
}

# The agent is about to stop for good, and leaves the kubelet running.
fence_if_removed() {
  local problem="$PROBLEM"
  [ "$PROBLEM_CODE" = node_removed ] && is_control_plane && [ "$(stored registration bootstrap)" = kubeadm ] || return 0
  within 60 follow_epoch
  PROBLEM_CODE=node_removed PROBLEM=$problem
}

catch_up_with_epoch() {
  follow_epoch && beat_now
}

# refresh_kubelet EPOCH: it lists everything again as it starts, and makes its Node object if that is gone. Pods run on.
refresh_kubelet() {
  if [ -n "$(own_epoch)" ] && is_joined && is_kubeadms_node; then
    within 120 as_kubelet get --raw /readyz >/dev/null 2>&1
    lock_kubeadm
    log "the cluster has been restored, so the kubelet restarts"
    systemctl restart kubelet.service || return 1
  fi
  store epoch "epoch=$1"
}

after_heartbeat_epoch() {
  local own served
  served=$(reply servedEpoch)
  [ "$(reply bootstrap)" = kubeadm ] && is_number "$served" && is_number "$(reply epoch)" || return 0
  own=$(own_epoch)
  if ! is_control_plane; then
    [ "${own:--1}" -ge "$served" ] || start_job refresh_kubelet "$served"
    return
  fi
  update_registration servedEpoch "$served"
  [ -L "$UNIT_DIR/multi-user.target.wants/$FENCE_UNIT" ] || ! is_installed || start_job install_fence
  if [ "$own$(reply epoch)" = 0 ]; then
    store epoch epoch=0
  elif [ "${own:--1}" -lt "$(reply epoch)" ]; then
    start_job catch_up_with_epoch
  fi
}
