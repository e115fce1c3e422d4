declare_state problem

# Several times what Rollcall sends, and little enough for a shell to hold.
MAX_REPLY_BYTES=4194304
MAX_DOWNLOAD_BYTES=16777216
MAX_PROBLEM_BYTES=4096
# `exec`, in a process that is to become curl.
LAUNCHER=''

rollcall_curl() {
  local path="$1"
  shift
  # -q first: a .curlrc could follow redirects or change the output.
  through_http_proxy ${LAUNCHER:+"$LAUNCHER"} curl -q --silent --show-error --globoff --connect-timeout 10 ${ROLLCALL_PROXY:+--proxy "$ROLLCALL_PROXY"} \
    --user-agent "rollcall-agent/$AGENT_VERSION" "$@" --url "${ROLLCALL_URL%/}$path" 9>&-
}

# capped_curl BYTES PATH ARGUMENT...: before 8.4, curl's own cap holds only for a reply that states its length.
capped_curl() (
  bytes=$1
  shift
  trap '' XFSZ
  ulimit -f "$((bytes / 512))" 2>/dev/null
  rollcall_curl "$@" --max-filesize "$bytes"
)

# call_api SECONDS BEARER PATH [BODY]: a POST if there is a body, else a GET. Succeeds on a 2xx reply.
# Sets REPLY_TEXT, and on failure PROBLEM_CODE, PROBLEM and RETRY_AFTER.
call_api() {
  local seconds="$1" bearer="$2" path="$3" body="${4:-}" scratch status
  REPLY_TEXT='' PROBLEM_CODE='' RETRY_AFTER=0 PROBLEM='cannot make a temporary folder'
  # /dev/shm first: a node whose disk is full is alive, and must be able to say so.
  scratch=$(mktemp -d /dev/shm/rollcall.XXXXXX 2>/dev/null || mktemp -d) || return 1
  # Through files, so that no secret shows in the process list.
  printf '%s\n' "Authorization: Bearer $bearer" 'Accept: text/plain' 'Content-Type: application/json' >"$scratch/request"
  printf '%s' "$body" >"$scratch/body"
  if status=$(capped_curl "$MAX_REPLY_BYTES" "$path" --max-time "$seconds" --header "@$scratch/request" ${body:+--data-binary "@$scratch/body"} \
    --output "$scratch/reply" --dump-header "$scratch/headers" --write-out '%{http_code}' 2>"$scratch/error"); then
    case $status in
    2??) REPLY_TEXT=$(cat "$scratch/reply" 2>/dev/null) ;;
    *) read_problem "$status" "$scratch/headers" "$scratch/reply" ;;
    esac
  else
    # Without curl's timings, so that the same failure reads the same each time, and is logged once.
    status=000 PROBLEM=$(sed -e 's/ after [0-9]* ms//' -e 's/ after [0-9]* milliseconds//' "$scratch/error")
  fi
  rm -rf "$scratch"
  case $status in 2??) return 0 ;; *) return 1 ;; esac
}

# read_problem STATUS HEADERS_FILE BODY_FILE. Anything but a problem is a proxy's page, and is left unread.
read_problem() {
  local problem='' detail
  if grep -qi '^content-type: *application/problem+json' "$2"; then problem=$(head -c "$MAX_PROBLEM_BYTES" "$3"); fi
  PROBLEM_CODE=$(printf '%s\n' "$problem" | json_field code)
  detail=$(printf '%s\n' "$problem" | json_field detail)
  PROBLEM="HTTP $1${PROBLEM_CODE:+ $PROBLEM_CODE}${detail:+: $detail}"
  if grep -qi '^cf-mitigated: *challenge' "$2"; then
    PROBLEM="HTTP $1: Cloudflare answered with a bot challenge, which no agent can pass. Turn off Bot Fight Mode for the zone, or allow this machine's address with an IP Access rule."
  fi
  RETRY_AFTER=$(awk 'tolower($1) == "retry-after:" { print ($2 + 0 > 3600 ? 3600 : int($2)); exit }' "$2")
  is_number "$RETRY_AFTER" || RETRY_AFTER=0
}

# as_node PATH [BODY]
as_node() {
  call_api 10 "$(stored registration credential)" "$@"
}

checksum_of() {
  local line
  line=$(sha256sum <"$1") && echo "${line%% *}"
}

# download PATH FILE SHA256: what is too large for a reply. The file's folder must be private.
download() {
  printf 'Authorization: Bearer %s\n' "$(stored registration credential)" >"$2.request"
  capped_curl "$MAX_DOWNLOAD_BYTES" "$1" --fail --compressed --max-time 60 --header "@$2.request" --output "$2" || return 1
  [ "$(checksum_of "$2")" = "$3" ] || refuse "download: what arrived is not what was saved"
}

# A shell reads a byte at a time, so a key that is missing is not looked for through a manifest of 900 KiB.
reply() {
  case $NEWLINE$REPLY_TEXT in *"$NEWLINE$1="*) printf '%s\n' "$REPLY_TEXT" | field "$1" ;; esac
}

# A captive portal or a misrouted request also answers 200.
unreadable_reply() {
  PROBLEM="the reply from $ROLLCALL_URL is not Rollcall's"
  return 1
}

is_server_strained() {
  case ${PROBLEM_CODE:-} in busy | rate_limited) ;; *) return 1 ;; esac
}

# retry_delay_ms FAILURES CAP_SECONDS. Where the server names a wait, the backoff adds at most as much again. Not so
# under strain: there, only a backoff that keeps growing lets a crowd of agents thin out.
retry_delay_ms() {
  local cap="$2"
  if [ "$RETRY_AFTER" -gt 0 ] && [ "$RETRY_AFTER" -lt "$cap" ] && ! is_server_strained; then cap=$RETRY_AFTER; fi
  echo $((RETRY_AFTER * 1000 + $(backoff_ms "$1" "$cap")))
}

# complain WHAT: logs the last call's failure once, however often it repeats, and keeps it for `status`.
complain() {
  local message="$1: $PROBLEM"
  holds "$STATE_DIR/problem" "$message" && return
  log "$message"
  store problem "$message"
}

stop_complaining() {
  [ -e "$STATE_DIR/problem" ] || return 0
  rm -f "$STATE_DIR/problem"
  log "Rollcall answers again"
}
