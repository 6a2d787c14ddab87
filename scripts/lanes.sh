# shellcheck shell=bash
# Runs steps side by side, since many of them wait or use one core. A script sources this file.

lane_names=()
lane_pids=()
lane_logs=$(mktemp -d)

# A failure of the script's own steps must leave no lane running.
stop_lanes() {
  local pid
  for pid in "${lane_pids[@]}"; do
    kill -- "-$pid" 2> /dev/null || true
  done
  rm -rf "$lane_logs"
}
trap stop_lanes EXIT

# Usage: start_lane NAME COMMAND...
start_lane() {
  local name=$1
  shift
  # With job control, the lane gets a process group of its own, and does not ignore SIGINT.
  set -m
  "$@" > "$lane_logs/$name" 2>&1 < /dev/null &
  set +m
  lane_names+=("$name")
  lane_pids+=("$!")
}

# Waits for every lane, prints what each wrote, and fails if any of them did.
finish_lanes() {
  local index failed=()
  for index in "${!lane_pids[@]}"; do
    wait "${lane_pids[index]}" || failed+=("${lane_names[index]}")
    echo "== ${lane_names[index]}"
    cat "$lane_logs/${lane_names[index]}"
  done
  lane_names=()
  lane_pids=()
  if ((${#failed[@]})); then
    echo "failed: ${failed[*]}" >&2
    return 1
  fi
}
