# Whatever may take long runs as a job in the background, so that heartbeats go on.

declare_state lock

# NAME=PID of each job that was running when last looked at.
JOBS=''
CHILD_PID=''

forget_ended_jobs() {
  local job running=''
  for job in $JOBS; do
    if kill -0 "${job#*=}" 2>/dev/null; then running="$running $job"; fi
  done
  JOBS=$running
}

is_job_running() {
  forget_ended_jobs
  case "$JOBS" in *" $1="*) ;; *) return 1 ;; esac
}

# start_job FUNCTION [ARGUMENT...]: unless it is running already.
start_job() {
  ! is_job_running "$1" || return 0
  be_job "$@" &
  JOBS="$JOBS $1=$!"
}

be_job() {
  exec </dev/null 9>&-
  JOBS=''
  stop_jobs_on_exit
  "$@"
}

# interruptibly PROGRAM...: a shell holds back its traps until a foreground command ends, but not during `wait`.
interruptibly() {
  local status
  "$@" 9>&- &
  CHILD_PID=$!
  wait "$CHILD_PID"
  status=$?
  [ "$status" -le 128 ] || kill "$CHILD_PID" 2>/dev/null
  CHILD_PID=''
  return "$status"
}

stop_jobs() {
  local job
  forget_ended_jobs
  for job in $JOBS $CHILD_PID; do kill "${job#*=}" 2>/dev/null; done
}

stop_jobs_on_exit() {
  trap stop_jobs EXIT
  trap 'exit 0' INT TERM HUP
}

# Two agents on one state directory would run every hook twice.
lock_state() {
  has flock || return 0
  exec 9>"$STATE_DIR/lock"
  flock -n 9 || die "another agent is already running on $STATE_DIR"
}
