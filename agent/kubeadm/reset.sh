# Takes the machine out of its cluster. Each phase looks before it acts, so any can be repeated or run alone.

declare_state stopped-apiserver.yaml

RESET_PHASES='drain       Have the pods evicted, honouring disruption budgets.
etcd        Have the etcd member removed, if the others keep quorum. Then stop the apiserver that used it.
cleanup     Stop the kubelet and the local HAProxy, and delete what kubeadm wrote.
deregister  Take the node off the roll. Its Node object is deleted once its Lease is stale.
uninstall   Remove the agent, its settings and its state.'

RESET_USAGE="Usage: rollcall-agent reset [OPTION...]

  --list             List the phases.
  --only PHASES      Run only these, comma-separated.
  --skip PHASES      Leave these out.
  --dry-run          Say what would be done.
  --destroy-cluster  Allow wiping the last etcd member, and the cluster's data with it.
  --force            Clean up although etcd may still count on this machine's vote.
  --yes              Do not ask."

reset_fails() {
  if $IS_ORDERED; then as_node /v1/tasks/reset "{\"ok\":false,\"error\":$(json_string "$1")}"; fi
  die "$1"
}

# will TEXT: says what comes next. Fails in a dry run, so that `will ... || return 0` leaves it undone.
will() {
  if $IS_DRY_RUN; then echo "would $1" && return 1; fi
  log "$1"
}

is_on_roll() {
  [ -e "$STATE_DIR/registration" ] && [ ! -e "$STATE_DIR/removed" ]
}

# await_step drain|etcd. Fails if the node is off the roll, or if Rollcall is out of reach for the etcd step.
await_step() {
  local failures=0 reason=''
  while :; do
    if as_node /v1/reset "{\"step\":\"$1\",\"ordered\":$IS_ORDERED}"; then
      [ "$(reply 'done')" != true ] || return 0
      [ "$reason" = "$(reply reason)" ] || log "$(reply reason)"
      reason=$(reply reason) failures=0
    else
      [ "$PROBLEM_CODE" != node_removed ] || return 1
      failures=$((failures + 1))
      if [ "$PROBLEM_CODE" = task_withdrawn ] || [ "$failures" -ge 15 ]; then
        [ "$1" != etcd ] || $IS_ORDERED || return 1
        reset_fails "$PROBLEM. To go on without this phase, add --skip $1."
      fi
    fi
    nap 2000
  done
}

phase_drain() {
  is_joined || return 0
  will "drain $(stored registration name)" || return 0
  is_on_roll && await_step drain && return
  log "this node is off the roll, so Rollcall cannot drain it"
}

give_up_member() {
  will "remove this machine's etcd member" || return 0
  if is_joined && is_on_roll && await_step etcd; then return; fi
  remove_own_member || reset_fails "cannot remove the etcd member. To go on regardless, add --skip etcd --force."
}

uses_only_own_member() {
  [ -e "$ETCD_MANIFEST" ] && grep -Eqsx ' *- --etcd-servers=https://(127\.0\.0\.1|\[::1\]):2379' "$(manifest_of apiserver)"
}

# listener_pid NAME PORT. By its port, since a pod on this node may run the same program. A name has 15 characters at most.
listener_pid() {
  ss -Hltnp "sport = :$2" | sed -n "s/.*(\"$1\",pid=\([0-9]*\),.*/\1/p" | head -n 1
}

apiserver_pid() {
  listener_pid kube-apiserver "$APISERVER_PORT"
}

# Without its etcd, an apiserver takes requests and leaves them hanging. A closed port sends clients to another at once.
stop_stranded_apiserver() {
  local pid
  uses_only_own_member || return 0
  will "stop this machine's apiserver, which has no other etcd" || return 0
  mv "$(manifest_of apiserver)" "$STATE_DIR/stopped-apiserver.yaml" || reset_fails "cannot move $(manifest_of apiserver)"
  # Its orderly shutdown waits for etcd too, and would keep the port open for the kubelet's whole grace period.
  pid=$(apiserver_pid)
  [ -z "$pid" ] || kill -KILL "$pid"
}

phase_etcd() {
  [ -e "$STATE_DIR/membership" ] || return 0
  case $(etcd_role) in
    last) return ;;
    unknown) if $MAY_DESTROY; then return; else give_up_member; fi ;;
    voter) give_up_member ;;
  esac
  stop_stranded_apiserver
}

phase_cleanup() {
  [ -e "$STATE_DIR/membership" ] || return 0
  will "stop Kubernetes and the local HAProxy, and delete their files" || return 0
  has kubeadm || reset_fails "this machine has no kubeadm. Stop Kubernetes with the tool that set it up, and add --skip cleanup."
  lock_kubeadm
  case $(etcd_role) in
    out) ;;
    last) $MAY_DESTROY ;;
    unknown) $MAY_DESTROY || $IS_FORCED ;;
    *) $IS_FORCED ;;
  esac || reset_fails "etcd may still count on this machine. Run the phase etcd first, or add --force."
  { set_state reset && wipe_kubernetes && remove_proxy; } || reset_fails "cannot clean up. See $STATE_DIR/reset.log."
  rm -rf "$PATCHES_DIR"
  forget_attempt_files
  unlock_kubeadm
}

phase_deregister() {
  is_on_roll || return 0
  will "take $(stored registration name) off the roll" || return 0
  leave_roll || reset_fails "cannot leave: $PROBLEM"
}

phase_uninstall() {
  will "remove the agent, its settings and its state" || return 0
  uninstall_service || reset_fails "cannot remove $AGENT_UNIT"
  rm -f "$ENV_FILE"
  remove_state
}

# pick_phases only|skip LIST
pick_phases() {
  local phase kept=''
  for phase in $(words "$2"); do
    case " $ALL_PHASES " in *" $phase "*) ;; *) die "there is no phase '$phase'. The phases are: $ALL_PHASES" ;; esac
  done
  for phase in $PHASES; do
    case $1:,$2, in only:*",$phase,"*) ;; only:* | skip:*",$phase,"*) continue ;; esac
    kept="$kept $phase"
  done
  PHASES=$kept
}

read_reset_options() {
  ALL_PHASES=$(printf '%s\n' "$RESET_PHASES" | awk '{ printf "%s%s", space, $1; space = " " }')
  PHASES=$ALL_PHASES IS_DRY_RUN=false MAY_DESTROY=false IS_FORCED=false IS_CONFIRMED=false IS_ORDERED=false
  while [ $# -gt 0 ]; do
    case $1 in
      --list) printf '%s\n' "$RESET_PHASES" && exit ;;
      --help | -h) printf '%s\n' "$RESET_USAGE" && exit ;;
      --only | --skip)
        [ -n "${2:-}" ] || die "$1 needs a list of phases"
        pick_phases "${1#--}" "$2"
        shift
        ;;
      --dry-run) IS_DRY_RUN=true ;;
      --destroy-cluster) MAY_DESTROY=true ;;
      --force) IS_FORCED=true ;;
      --yes) IS_CONFIRMED=true ;;
      --ordered) IS_ORDERED=true ;;
      *) die "reset has no option '$1'. See: rollcall-agent reset --help" ;;
    esac
    shift
  done
}

confirm_reset() {
  local answer
  if $IS_CONFIRMED || $IS_DRY_RUN || [ ! -t 0 ]; then return; fi
  printf 'Run these phases on %s:%s? [y/N] ' "$(uname -n)" " ${PHASES# }" >&2
  read -r answer
  case $answer in y | Y | yes) ;; *) die "nothing was changed" ;; esac
}

command_reset() {
  local phase
  read_reset_options "$@"
  # Before any phase, so that a refused reset has not drained the node.
  case $PHASES in *etcd* | *cleanup*)
    if ! $MAY_DESTROY && [ -e "$STATE_DIR/membership" ] && [ "$(etcd_role)" = last ]; then
      reset_fails "this is the last etcd member, and the cluster's data goes with it. To do that, add --destroy-cluster."
    fi
    ;;
  esac
  confirm_reset
  stop_jobs_on_exit
  for phase in $PHASES; do "phase_$phase"; done
  $IS_DRY_RUN || log "the reset is done"
}

# The identity stays, so that installing the agent again resumes the same node.
command_detach() {
  uninstall_service || die "cannot remove $AGENT_UNIT"
  log "the agent is gone. Kubernetes and HAProxy keep running on the last apiserver list."
}
