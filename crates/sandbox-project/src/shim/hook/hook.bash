# It leaves $? as it found it, and its argument restores $_.
__sandbox_before_command() {
  local status=$?
  __sandbox_is_trapped=1
  ! __sandbox_is_stale_for "$BASH_COMMAND" || __sandbox_refresh 2>&9
  return "$status"
}

__sandbox_return() {
  return "$1"
}

# Goes before the trap that `trap -p DEBUG` printed. The redirection hides it from `set -x`.
__sandbox_trap() {
  local ours='{ __sandbox_before_command "$_" && : "$_"; } 9>&2 2> /dev/null'
  [[ $1 != *__sandbox_before_command* ]] || return 0
  eval "set -- $1"
  # In POSIX mode, a dash stands for no trap.
  [[ ${3-} != - ]] || set --
  trap -- "$ours"$'\n'"${3:-"{ : \"\$_\"; } 2> /dev/null"}" DEBUG
}

# If the trap does not set the variable again, another has taken its place.
__sandbox_at_prompt='
  __sandbox_status=$? __sandbox_is_trapped=
  [[ -n $__sandbox_is_trapped ]] || __sandbox_trap "$(trap -p DEBUG)"
  ! __sandbox_is_stale || __sandbox_refresh
  __sandbox_return "$__sandbox_status" && :'
if [[ $- == *i* && ${PROMPT_COMMAND[*]-} != *__sandbox_at_prompt* ]]; then
  PROMPT_COMMAND+=$'\n''eval "${__sandbox_at_prompt-}"'
fi

# A sourced file cannot see the trap of its caller, and so leaves this to the first prompt.
if [[ $- != *i* || -n ${BASH_EXECUTION_STRING-} || -z ${BASH_SOURCE[0]-} ]]; then
  __sandbox_trap "$(trap -p DEBUG)"
fi
