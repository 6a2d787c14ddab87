# Sourced ahead of a script. Restores the last call's state from descriptor 248, and dumps this call's to 246 at exit.
# The script's functions, aliases and read-only variables may have any name, hence `builtin` and the prefix throughout.

# Lists the variables that a script can own.
__sandbox_list() {
    builtin eval '__sandbox_all=(' '"${!'{{A..Z},{a..z},_}'@}"' ')'
    __sandbox_names=()
    for __sandbox_name in "${__sandbox_all[@]}"; do
        case $__sandbox_name in
            __sandbox_* | _ | BASH | BASHOPTS | BASHPID | BASH_* | COMP_WORDBREAKS | DIRSTACK | EPOCHREALTIME) ;;
            EPOCHSECONDS | FUNCNAME | GROUPS | HISTCMD | LINENO | OPTIND | PIPESTATUS | PWD | RANDOM | SECONDS) ;;
            # These two change how the rest is read, so they come last.
            FUNCNEST | POSIXLY_CORRECT) ;;
            SHELLOPTS | SHLVL | SRANDOM) ;;
            *) __sandbox_names+=("$__sandbox_name") ;;
        esac
    done
}

# The dump leaves out what the script did not change, so the next call gets its own environment.
declare -A __sandbox_initial
__sandbox_list
for __sandbox_name in "${__sandbox_names[@]}"; do
    __sandbox_initial[$__sandbox_name]=${!__sandbox_name@A}
done

# Runs in a subshell, and exits with the status that it was called with, for the script's own trap.
__sandbox_save() {
    __sandbox_status=$?
    __sandbox_last=(${FUNCNEST+"${FUNCNEST@A}"} ${POSIXLY_CORRECT+"${POSIXLY_CORRECT@A}"})
    # In POSIX mode no function hides `unset`.
    [[ ${POSIXLY_CORRECT+set} ]] || POSIXLY_CORRECT=y
    unset -f builtin
    builtin enable declare echo eval exit printf pwd set shopt trap ulimit umask unset
    builtin set +aeuvx -B +o posix
    builtin trap - DEBUG ERR RETURN
    builtin trap '' HUP INT QUIT TERM XFSZ
    builtin shopt -u nocasematch expand_aliases
    builtin unset -v FUNCNEST
    builtin ulimit -S -f hard -n hard
    __sandbox_list
    [[ ${__sandbox_pids[*]+set} ]] && __sandbox_forget_jobs
    builtin unset -f __sandbox_list __sandbox_save __sandbox_arm __sandbox_action __sandbox_enter trap
    # The script may have changed PWD itself.
    [[ $PWD == /* && $PWD -ef . ]] || PWD=$(builtin pwd)
    {
        builtin printf 'sandbox shell state 1\0%s\n\0builtin cd -- %q\n' "$PWD" "$PWD"
        for __sandbox_name in "${!__sandbox_initial[@]}"; do
            if [[ ${!__sandbox_name@A} != "${__sandbox_initial[$__sandbox_name]}" ]]; then
                builtin printf 'builtin unset -v %s\n' "$__sandbox_name"
                builtin declare -p "$__sandbox_name"
            fi
        done
        for __sandbox_name in "${__sandbox_names[@]}"; do
            [[ ${__sandbox_initial[$__sandbox_name]+known} ]] || builtin declare -p "$__sandbox_name"
        done
        builtin umask -p
        # Functions may use extended patterns, which must be on to read them, and as they were to run them.
        builtin echo 'builtin shopt -s extglob'
        # The list of functions calls `declare`, so a function of that name must follow it.
        if builtin declare -F declare >&2; then
            __sandbox_declare=$(builtin declare -f declare)
            builtin unset -f declare
        fi
        builtin declare -f
        builtin printf '%s\n' "${__sandbox_declare-}"
        builtin printf 'builtin '
        builtin shopt -p extglob
        for __sandbox_line in "${__sandbox_last[@]}"; do
            builtin printf 'builtin declare %s\n' "${__sandbox_line#declare }"
        done
        builtin printf '\0'
    } >|/dev/fd/246
    builtin exit "$__sandbox_status"
}

# Puts the action of the trap $1 in __sandbox_words[2].
__sandbox_action() {
    builtin eval "__sandbox_words=($(builtin trap -p "$1"))"
}

# Saves before the script's own EXIT trap, which may call `exit`, and again after it. If a signal comes just as a
# program starts, bash would wait for that program after `( )`, but it does not after a substitution. Emptying the dump
# first tells the caller to hold signals back.
__sandbox_arm() {
    builtin local __sandbox_run='{ __sandbox_none=$(\__sandbox_save) && ((1)); } 2>/dev/null 9>|/dev/fd/246'
    builtin trap -- "$__sandbox_run${__sandbox_on_exit+; \\builtin eval -- \"\$__sandbox_on_exit\"; $__sandbox_run}" EXIT
}

# The builtin, made to share the EXIT trap with the dump.
trap() {
    { builtin local - __sandbox_result=0 __sandbox_signal; builtin set +euvx; } 2>/dev/null
    [[ $BASHPID == "$$" ]] && builtin trap -- "${__sandbox_on_exit--}" EXIT
    builtin trap "$@" || __sandbox_result=$?
    [[ $1 == -- ]] && builtin shift
    for __sandbox_signal in "${@:2}"; do
        case $1:${__sandbox_signal^^} in
            # Bash would bring these back as this function returns.
            -:DEBUG | -:ERR | -:RETURN) builtin trap '' "$__sandbox_signal" ;;
            # This function's own return does not count.
            [!-]*:RETURN) builtin trap -- "[[ \${FUNCNAME-} == trap ]] || builtin eval -- ${1@Q}" RETURN ;;
        esac
    done
    if [[ $BASHPID == "$$" ]]; then
        __sandbox_action EXIT
        builtin unset __sandbox_on_exit
        [[ ${__sandbox_words[2]+set} ]] && __sandbox_on_exit=${__sandbox_words[2]}
        __sandbox_arm
    fi
    builtin return "$__sandbox_result"
}

# Goes back to the folder in which the last call ended.
__sandbox_enter() {
    builtin cd -- "$1" 2>/dev/null && builtin return
    builtin printf 'sandbox: %s is gone or closed, so this call starts in %s\n' "$1" "$PWD" >&2
}

exec 247<&-
builtin . /dev/fd/248
__sandbox_arm
