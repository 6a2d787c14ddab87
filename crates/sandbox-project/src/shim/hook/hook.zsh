__sandbox_before_command() {
  ! __sandbox_is_stale_for "${ZSH_DEBUG_CMD-}" || __sandbox_refresh
  return 0
}

# The trap is set only while a command line runs, so as not to slow the editor, and
# never in place of another.
__sandbox_trap() {
  setopt local_options no_local_traps
  (( ${+functions[TRAPDEBUG]} )) && return 0
  () {
    trap >| "$1"
    [[ "$(< "$1")"$'\n' == *' DEBUG'$'\n'* ]] || TRAPDEBUG() {
      { emulate -L zsh -o no_xtrace } 2> /dev/null
      __sandbox_before_command
    }
  } =(:)
}

__sandbox_preexec() {
  ! __sandbox_is_stale || __sandbox_refresh
  __sandbox_trap
}

__sandbox_precmd() {
  setopt local_options no_local_traps
  [[ ${functions[TRAPDEBUG]-} != *__sandbox_before_command* ]] || unfunction TRAPDEBUG
  ! __sandbox_is_stale || __sandbox_refresh
  return 0
}

autoload -Uz add-zsh-hook
add-zsh-hook preexec __sandbox_preexec
add-zsh-hook precmd __sandbox_precmd
__sandbox_trap
