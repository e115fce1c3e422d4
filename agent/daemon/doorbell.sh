# Holds one request open, which Rollcall ends when there is news. Losing it costs a delay, and nothing else.

declare_state doorbell

# A little over the hour after which Rollcall ends it.
DOORBELL_SECONDS=3700
# One that is cut off sooner would cost more requests than heartbeats do.
DOORBELL_LEAST_SECONDS=25

# hold_doorbell APISERVERS_VERSION. The process becomes curl, so that stopping the job ends the request.
hold_doorbell() {
  ulimit -f 8 2>/dev/null
  LAUNCHER='exec'
  rollcall_curl "/v1/clusters/$(stored registration cluster)/doorbell?apiserversVersion=$1" --fail \
    --max-time "$DOORBELL_SECONDS" --header @- --output "$STATE_DIR/doorbell" 2>/dev/null <<HEADERS
Authorization: Bearer $(stored registration credential)
Accept: text/plain
HEADERS
}

# await_news APISERVERS_VERSION: ends when there is some, or when the request does not stay open.
await_news() {
  local opened
  while :; do
    opened=$(date +%s)
    rm -f "$STATE_DIR/doorbell"
    interruptibly hold_doorbell "$1"
    if [ "$(stored doorbell news)" = true ]; then
      beat_now
      return
    fi
    [ $(($(date +%s) - opened)) -ge "$DOORBELL_LEAST_SECONDS" ] || return
    nap "$(random_below 1000)"
  done
}

after_heartbeat_doorbell() {
  if [ "$(reply doorbell)" = true ]; then start_job await_news "$(reply apiserversVersion)"; fi
}
