# What the tasks of a restore share: a folder beside etcd's own, whose file `ready` is written once all is unpacked.

RESTORE_DIR=$ETCD_DATA-restore

can_restore() {
  is_control_plane && has kubeadm && has ss
}

staged() {
  [ ! -r "$RESTORE_DIR/ready" ] || field "$1" <"$RESTORE_DIR/ready"
}

is_from_backup() {
  [ -n "$(argument backup)" ]
}

require_staged() {
  [ -n "$(argument restore)" ] && [ "$(staged restore)" = "$(argument restore)" ] && return
  echo "error: $RESTORE_DIR no longer has the data of this restore" >&2
  return 1
}

# restore_phase ARGUMENT...: a phase of kubeadm init, each of which can be repeated.
restore_phase() {
  interruptibly timeout -k 5 "$KUBEADM_SECONDS" kubeadm init phase "$@" --config "$RESTORE_DIR/kubeadm.yaml"
}
