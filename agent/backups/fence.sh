# etcd cannot fence its old members, so the agent does. `epoch` has the latest that this node has caught up with, and
# `fence` says where its control plane was set aside on leaving the one before. Nothing that is set aside is ever deleted.

declare_state epoch fence

own_epoch() {
  stored epoch epoch
}

# For a request's JSON.
epoch_field() {
  ! is_number "$(own_epoch)" || printf '"epoch":%s,' "$(own_epoch)"
}

# A machine that is in another cluster is never touched.
has_control_plane_of() {
  is_in_state restoring || { [ -e "$KUBE_DIR/pki/ca.crt" ] && [ "$(ca_hash)" = "$1" ]; }
}

# By the last reply to /v1/epoch. An agent that has never been told of an epoch goes by Rollcall's word.
is_of_old_epoch() {
  if [ -n "$(own_epoch)" ]; then [ "$(own_epoch)" -lt "$(reply epoch)" ]; else [ "$(reply fenced)" = true ]; fi &&
    has_control_plane_of "$(reply caHash)"
}

ask_for_epoch() {
  as_node /v1/epoch && is_number "$(reply epoch)"
}

is_fencing() {
  [ -e "$STATE_DIR/fence" ] && [ "$(stored fence from)" = "$(own_epoch)" ]
}

# The kubelet then stops them, or never starts them. An unfinished change must not put them back.
set_static_pods_aside() {
  local pod folder data
  data=$(flag_of "$ETCD_MANIFEST" data-dir)
  is_fencing || store fence "from=$(own_epoch)${NEWLINE}data=${data:-$ETCD_DATA}${NEWLINE}folder=$ETCD_DATA-before-$(date -u +%Y%m%dT%H%M%SZ)" || return 1
  folder=$(stored fence folder)
  keep_changes && (umask 077 && mkdir -p "$folder/manifests") || return 1
  for pod in $(own_static_pods); do mv "$KUBE_DIR/manifests/$pod.yaml" "$folder/manifests" || return 1; done
}

control_plane_pids() {
  listener_pid kube-apiserver "$APISERVER_PORT"
  listener_pid etcd 2379
  listener_pid kube-controller 10257
  listener_pid kube-scheduler 10259
}

# An orderly shutdown would go on serving for a grace period, and there may be no kubelet to order one.
# Twice, since a kubelet that has yet to see the manifests go restarts what has ended.
has_control_plane_ended() {
  local _ pids
  for _ in first second; do
    pids=$(control_plane_pids)
    # shellcheck disable=SC2086 # One word a process.
    [ -z "$pids" ] || { kill -KILL $pids; return 1; }
    nap 1000
  done
}

# copy_folder SOURCE DESTINATION: whole or not at all, and at no cost within one file system. An existing one stays.
copy_folder() {
  [ ! -e "$2" ] || return 0
  rm -rf "$2.part"
  { cp -al "$1" "$2.part" 2>/dev/null || { rm -rf "$2.part" && cp -a "$1" "$2.part"; }; } && sync -f "$2.part" && mv "$2.part" "$2"
}

fence_control_plane() {
  local folder data
  set_static_pods_aside && within 120 has_control_plane_ended || return 1
  folder=$(stored fence folder) data=$(stored fence data)
  [ -e "$folder/kubernetes" ] || { rm -rf "$folder/copy" && cp -a "$KUBE_DIR/." "$folder/copy" && mv "$folder/copy" "$folder/kubernetes"; } || return 1
  [ ! -e "$data/member" ] || { copy_folder "$data/member" "$folder/member" && rm -rf "$data/member"; } || return 1
  rm -f "$STATE_DIR/diagnosis" "$STATE_DIR/certificates"
  set_state fenced && say "the cluster has been restored, so this node's control plane is stopped. Its data is in $folder"
}

follow_epoch() {
  ask_for_epoch || return 1
  # First with no lock, which a long task may hold.
  ! is_of_old_epoch || set_static_pods_aside
  lock_kubeadm
  if ! is_of_old_epoch || fence_control_plane; then
    [ "$(reply epoch)" -lt "$(($(own_epoch) + 0))" ] || store epoch "epoch=$(reply epoch)"
  else
    log "cannot stop this node's old control plane, and will try again"
  fi
  unlock_kubeadm
  ! is_fencing
}

# A join brings these with it, or makes them.
is_given_by_join() {
  is_of_one_machine "$1" || case ${1#"$KUBE_DIR"/} in pki/ca.* | pki/front-proxy-ca.* | pki/etcd/ca.* | pki/sa.*) ;; *) return 1 ;; esac
}

# Makes a fenced machine blank. Its owner's own files and static pods, which kubeadm would delete too, are put back.
wipe_fenced() {
  wipe_kubernetes && place_tree "$(stored fence folder)/kubernetes" "$KUBE_DIR" is_given_by_join && forget_attempt_files || return 1
  rm -f "$STATE_DIR/membership" "$STATE_DIR/certificate-settings"
}

# Not before the restored cluster serves: until then, this machine may still be wanted as it is.
rejoin_after_restore() {
  if is_fencing || [ "$(($(stored registration servedEpoch) + 0))" -lt "$(own_epoch)" ]; then IS_SETTLED=true; else wipe_fenced; fi
}
