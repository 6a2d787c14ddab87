# Sourced ahead of a script while jobs of earlier calls run. They are no children of this shell, so these functions
# stand in for the builtins. By job number, __sandbox_pids has all processes, __sandbox_first those that a job started
# with, and __sandbox_commands its text. __sandbox_last_pid is set if the script names `$!`.

# Fills __sandbox_alive with the processes of job $1 that are left, and fails if none is.
__sandbox_living() {
    __sandbox_alive=()
    builtin local IFS=' ' pid
    for pid in ${__sandbox_pids[$1]-}; do
        [[ -e /proc/$pid ]] && __sandbox_alive+=("$pid")
    done
    ((${#__sandbox_alive[@]}))
}

# Fills __sandbox_words with its arguments, each earlier job replaced by its processes.
__sandbox_resolve() {
    __sandbox_words=()
    builtin local word number numbers
    numbers=("${!__sandbox_pids[@]}")
    # Bash cannot be told of an earlier `$!`, so that has expanded to nothing.
    if [[ ${__sandbox_last_pid-} && ! ${!:-} ]]; then
        case $#:${1-} in
            0: | 1:-[!lLn]* | 2:-s) builtin set -- "$@" "$__sandbox_last_pid" ;;
            *) [[ ${*: -1} ]] || builtin set -- "${@:1:$#-1}" "$__sandbox_last_pid" ;;
        esac
    fi
    for word; do
        case $word in
            % | %% | %+) number=${numbers[-1]} ;;
            %[1-9] | %[1-9][0-9]) number=${word#%} ;;
            *) number=0 ;;
        esac
        if __sandbox_living "$number" && ! builtin jobs "$word" >/dev/null 2>&1; then
            __sandbox_words+=("${__sandbox_alive[@]}")
        else
            __sandbox_words+=("$word")
        fi
    done
}

kill() {
    { builtin local -; builtin set +euvx; } 2>/dev/null
    __sandbox_resolve "$@"
    builtin kill "${__sandbox_words[@]}"
}

jobs() {
    { builtin local - IFS=' ' __sandbox_number; builtin set +euvx; } 2>/dev/null
    for __sandbox_number in "${!__sandbox_pids[@]}"; do
        __sandbox_living "$__sandbox_number" || builtin continue
        case $* in
            '' | -r) builtin printf '[%s]   Running                 %s\n' "$__sandbox_number" "${__sandbox_commands[__sandbox_number]}" ;;
            -l) builtin printf '[%s]  %s Running                 %s\n' "$__sandbox_number" "${__sandbox_first[__sandbox_number]}" "${__sandbox_commands[__sandbox_number]}" ;;
            -p | -rp | -pr) builtin printf '%s\n' ${__sandbox_first[__sandbox_number]} ;;
        esac
    done
    builtin jobs "$@"
}

# Without arguments it waits for this call's jobs alone, since a server would never end.
wait() {
    { builtin local - IFS=' ' __sandbox_pid; builtin set +euvx; } 2>/dev/null
    __sandbox_own=()
    __sandbox_resolve "$@"
    for __sandbox_pid in "${__sandbox_words[@]}"; do
        if [[ $__sandbox_pid && " ${__sandbox_pids[*]} " == *" $__sandbox_pid "* ]]; then
            while [[ -e /proc/$__sandbox_pid ]]; do builtin command -p sleep 0.02; done
        else
            __sandbox_own+=("$__sandbox_pid")
        fi
    done
    if ((${#__sandbox_own[@]} == 0 && ${#__sandbox_words[@]} > 0)); then
        builtin echo "wait: it has ended, but an earlier call started it, so only the sandbox's list of jobs has its status" >&2
        builtin return 127
    fi
    builtin wait "${__sandbox_own[@]}"
}

# The dump must not keep these, but does keep a script's own functions of the same names.
__sandbox_forget_jobs() {
    builtin local name
    for name in kill jobs wait; do
        [[ $(builtin declare -f "$name") == *__sandbox_* ]] && builtin unset -f "$name"
    done
    builtin unset -f __sandbox_living __sandbox_resolve __sandbox_forget_jobs
}
