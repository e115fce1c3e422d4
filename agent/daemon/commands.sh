usage() {
  cat <<USAGE
Usage: rollcall-agent COMMAND

  install   Install and start the service, or run in the foreground where that cannot be done. The default.
  run       Run in the foreground.
  status    Show the node, its apiservers and the last problem.
  doctor    Check this machine, before it joins or after. Exits with 1 if something is broken. Takes -o json.
  adopt     Tell Rollcall about the cluster that this control-plane node is in. Takes --dry-run.
  prepare   Install what a kubeadm cluster needs, with apt or dnf.
  reset     Take this machine out of its cluster, in phases. See: rollcall-agent reset --help
  detach    Remove the agent alone, and leave Kubernetes and HAProxy working.
  leave     Take this node off the roll, and change nothing on the machine.
  forget    Discard the identity of a removed node, so that the machine can join as a new one.
  version   Print the version.

Settings come from the environment, then from $SETTINGS_FILE:

$SETTINGS_HELP
USAGE
}

command_run() {
  check_settings
  unexport_proxy_settings
  make_directories
  lock_state
  stop_jobs_on_exit
  # Until there is a heartbeat to hurry, a job's news must not end the agent.
  trap : USR1
  [ ! -d "$STATE_DIR/undo" ] || start_job undo_unfinished_change
  ensure_identity
  stop_if_removed
  if [ -e "$STATE_DIR/registration" ]; then log "carrying on as $(describe_node)"; else register; fi
  heartbeat_forever
}

command_install() {
  check_settings
  if [ "${ROLLCALL_FOREGROUND:-0}" = 0 ] && is_root && has_systemd; then
    install_service
  else
    log "running in the foreground, with its state in $STATE_DIR"
    command_run
  fi
}

require_registration() {
  is_registered || die "this machine has not registered. $(cat "$STATE_DIR/problem" 2>/dev/null)"
}

command_status() {
  require_registration
  {
    echo "Node:        $(describe_node)"
    echo "Id:          $(stored registration id)"
    echo "Pod CIDRs:   $(stored registration podCIDRs)"
    echo "Apiservers:  $(stored apiservers urls)"
    [ ! -e "$STATE_DIR/membership" ] || echo "Kubernetes:  $(stored membership state)"
    [ ! -e "$STATE_DIR/progress" ] || echo "Progress:    $(cat "$STATE_DIR/progress")"
    [ -z "$(stored diagnosis message)" ] || echo "Trouble:     $(stored diagnosis message)"
    [ ! -e "$STATE_DIR/problem" ] || echo "Problem:     $(cat "$STATE_DIR/problem")"
    [ ! -e "$STATE_DIR/removed" ] || echo "Removed:     $(cat "$STATE_DIR/removed")"
  } | printable
}

command_leave() {
  require_registration
  leave_roll || die "cannot leave: $PROBLEM"
  log "$(stored registration name) is off the roll"
}

command_forget() {
  if [ -e "$STATE_DIR/registration" ] && [ ! -e "$STATE_DIR/removed" ]; then
    die "$(stored registration name) is still on the roll. Run 'rollcall-agent leave' first."
  fi
  forget_identity
  log "the next start registers a new node"
}

main() {
  local command="${1:-install}"
  [ $# = 0 ] || shift
  # Bracket expressions mean ASCII only in this locale.
  export LC_ALL=C
  load_settings
  case $command in
    install | run | status | prepare | detach | leave | forget)
      [ $# = 0 ] || die "'$command' takes no arguments. See: rollcall-agent help"
      "command_$command"
      ;;
    reset | adopt | doctor) "command_$command" "$@" ;;
    guard-update) command_guard_update ;;
    fence) command_fence ;;
    version | --version) echo "$AGENT_VERSION" ;;
    help | --help | -h) usage ;;
    *) die "there is no command '$command'. See: rollcall-agent help" ;;
  esac
}
