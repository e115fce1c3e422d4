# Runs kubeadm, and undoes it. The state file `membership` says how far it got:
#   attempting -> finished -> joined    the way in; `joined` once Rollcall has accepted it
#   attempting -> failed                until the leftovers are cleaned up
#   reset                               an admin reset the node, so it does not join again
#   fenced                              the cluster has been restored; the node is wiped and joins again
#   restoring -> joined                 the cluster is being restored on this node
#   foreign                             the disk seems copied from a node that had joined; `joined` again if it is reclaimed

declare_state membership kubeadm.yaml kubeadm.log kubeadm.lock before-kubeadm.tar reset.log etcd-data

PATCHES_DIR=$CONFIG_DIR/patches
# Rollcall lets a control-plane node hold the join lock for ten minutes.
KUBEADM_SECONDS=540

is_in_state() {
  [ "$(stored membership state)" = "$1" ]
}

is_joined() {
  is_in_state joined
}

set_state() {
  store membership "state=$1${NEWLINE}action=${2:-$(stored membership action)}"
}

# kubeadm inherits the lock, so one that outlived its agent ends before the next agent looks at its work.
lock_kubeadm() {
  exec 8>"$STATE_DIR/kubeadm.lock"
  if has flock; then flock 8; fi
}

unlock_kubeadm() {
  exec 8>&-
}

# decode_to PATH MODE BASE64
decode_to() {
  local text
  text=$(printf '%s' "$3" | base64 -d) && write_file "$1" "$2" "$text"
}

write_patches() {
  local name
  rm -rf "$PATCHES_DIR"
  for name in $(words "$(reply patches)"); do
    is_made_of 'A-Za-z0-9_+.-' "$name" || refuse "patch name" || return
    mkdir -p "$PATCHES_DIR" && decode_to "$PATCHES_DIR/$name" 600 "$(reply "patch.$name")" || return 1
  done
}

HOSTS_MARK='# rollcall: only while kubeadm init runs'

# Init calls the endpoint, but a DNS name that follows the published list exists only afterwards.
lend_endpoint_name() {
  local name="${1%:*}"
  if ! is_node_name "$name" || is_made_of '0-9.' "$name" || getent hosts "$name" >/dev/null; then return; fi
  echo "$(preferred_address) $name $HOSTS_MARK" >>/etc/hosts
}

return_endpoint_name() {
  ! grep -qsF "$HOSTS_MARK" /etc/hosts || write_file /etc/hosts 644 "$(grep -vF "$HOSTS_MARK" /etc/hosts)"
}

# Puts in place what Rollcall's reply holds. `kubeadm reset` empties /etc/kubernetes, so what is there now is saved first.
stage_attempt() {
  local apiservers
  mkdir -p "$CONFIG_DIR" "$KUBE_DIR" && write_patches && decode_to "$STATE_DIR/kubeadm.yaml" 600 "$(reply config)" || return 1
  (umask 077 && tar -C "$KUBE_DIR" -cf "$STATE_DIR/before-kubeadm.tar" .) || return 1
  fetch_files && place_files && note_configuration "$(reply configuration)" "$(for_each_file path_of_file)" && enable_kubelet || return 1
  update_registration podCIDRs "$(reply podCIDRs)"
  [ "$1" != init ] || lend_endpoint_name "$(reply endpoint)"
  [ "$(reply endpoint)" = "$LOCAL_PROXY" ] || return 0
  if [ "$1" = init ]; then apiservers=$(local_apiserver); else apiservers=$(reply apiservers); fi
  start_proxy "${apiservers:-$(stored apiservers urls)}"
}

# run_kubeadm init|join. Its output stays in the state directory, since it may hold secrets.
run_kubeadm() {
  local quiet=''
  [ "$1" != init ] || quiet=--skip-token-print
  store kubeadm.log '' || return 1
  interruptibly timeout -k 5 "$KUBEADM_SECONDS" kubeadm "$1" --config "$STATE_DIR/kubeadm.yaml" $quiet >"$STATE_DIR/kubeadm.log" 2>&1
}

# The phase that kubeadm names in its error, else the last one that it spoke from.
failed_phase() {
  {
    sed -n 's/.*error execution phase \([a-z/-]*\):.*/\1/p' "$STATE_DIR/kubeadm.log"
    sed -n 's/^\[\([a-z/-]*\)\].*/\1/p' "$STATE_DIR/kubeadm.log" | tail -n 1
    echo configuration
  } | head -n 1
}

# errors_in LOG: from kubeadm's first word of an error, less its advice.
errors_in() {
  awk '/\[ERROR / || /^error/ { found = 1 } found && !/stack trace|know what you are doing/' "$1" | head -c 2000
}

# Before the attempt is undone, which stops the components.
kubeadm_error() {
  local error cause
  error=$(errors_in "$STATE_DIR/kubeadm.log")
  error=${error:-it was stopped before it finished. Its last words: $(tail -n 1 "$STATE_DIR/kubeadm.log")}
  cause=$(cause_since "$STATE_DIR/kubeadm.yaml")
  # The cause goes first, since a long error is cut short.
  printf '%s\n' "${cause:+$cause kubeadm said: }$error"
}

forget_attempt_files() {
  return_endpoint_name
  rm -f "$STATE_DIR/kubeadm.yaml" "$STATE_DIR/before-kubeadm.tar"
}

# Never through kubeadm's own etcd phase, which removes the member with no thought for quorum.
wipe_kubernetes() {
  local data socket
  data=$(sed -n 's/^ *- --data-dir=\(\/..*\)/\1/p' "$ETCD_MANIFEST" 2>/dev/null)
  # Noted, because the reset deletes the manifest and may then be interrupted.
  [ -z "$data" ] || store etcd-data "$data" || return 1
  socket=$(required criSocket)
  # With no kubeconfig, kubeadm does not wait for a cluster that may be gone.
  kubeadm reset --force --skip-phases remove-etcd-member --kubeconfig "$STATE_DIR/no-kubeconfig" \
    ${socket:+"--cri-socket=$socket"} >"$STATE_DIR/reset.log" 2>&1 </dev/null || {
    log "kubeadm reset failed: $(tail -n 3 "$STATE_DIR/reset.log")"
    return 1
  }
  remove_files && keep_changes || return 1
  [ ! -e "$STATE_DIR/etcd-data" ] || rm -rf "$(cat "$STATE_DIR/etcd-data")/member" "$STATE_DIR/etcd-data"
}

# Wiping a voter could cost the cluster its quorum, so the member goes first or the files stay.
wipe_attempt() {
  case $(stored membership action):$(etcd_role) in
    *:out | init:last | init:unknown) ;;
    join:voter) remove_own_member || return 1 ;;
    *)
      log "not cleaning up: this machine may hold an etcd vote, and it cannot be given up now"
      return 1
      ;;
  esac
  wipe_kubernetes || return 1
  [ ! -e "$STATE_DIR/before-kubeadm.tar" ] || tar -C "$KUBE_DIR" -xf "$STATE_DIR/before-kubeadm.tar"
}

# Preflight changes nothing, and what it objected to may be somebody's.
undo_attempt() {
  grep -qs 'error execution phase preflight' "$STATE_DIR/kubeadm.log" || wipe_attempt || return 1
  forget_attempt_files
  rm -f "$STATE_DIR/membership"
}
