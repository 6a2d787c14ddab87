# Sourced ahead of a script. Restores the last call's state from descriptor 248, and dumps this call's to 246 at exit.

# Lists the variables that a script can own.
__sandbox_list() {
    builtin eval '__sandbox_all=(' '"${!'{{A..Z},{a..z},_}'@}"' ')'
    __sandbox_names=()
    for __sandbox_name in "${__sandbox_all[@]}"; do
        case $__sandbox_name in
            __sandbox_* | _ | BASH | BASHOPTS | BASHPID | BASH_* | COMP_WORDBREAKS | DIRSTACK | EPOCHREALTIME) ;;
            EPOCHSECONDS | FUNCNAME | GROUPS | HISTCMD | LINENO | OPTIND | PIPESTATUS | PWD | RANDOM | SECONDS) ;;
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

# Returns the status that it was called with, for the script's own trap.
__sandbox_save() (
    __sandbox_status=$?
    builtin set +aeuvx -B
    builtin trap - DEBUG ERR RETURN
    builtin shopt -u nocasematch
    __sandbox_list
    builtin unset -f __sandbox_list __sandbox_save __sandbox_arm __sandbox_action trap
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
        builtin declare -f
        builtin shopt -p extglob
        builtin printf '\0'
    } >|/dev/fd/246
    builtin exit "$__sandbox_status"
)

# Puts the action of the trap $1 in __sandbox_words[2].
__sandbox_action() {
    builtin eval "__sandbox_words=($(builtin trap -p "$1"))"
}

# Saves before the script's own EXIT trap, which may call `exit`, and again after it.
__sandbox_arm() {
    local save='{ __sandbox_save && :; } 2>/dev/null'
    builtin trap -- "$save${__sandbox_on_exit+; builtin eval -- \"\$__sandbox_on_exit\"; $save}" EXIT
}

# The builtin, made to share the EXIT trap with the dump.
trap() {
    { local - status=0 signal; builtin set +euvx; } 2>/dev/null
    [[ $BASHPID == "$$" ]] && builtin trap -- "${__sandbox_on_exit--}" EXIT
    builtin trap "$@" || status=$?
    [[ $1 == -- ]] && shift
    for signal in "${@:2}"; do
        case $1:${signal^^} in
            # Bash would bring these back as this function returns.
            -:DEBUG | -:ERR | -:RETURN) builtin trap '' "$signal" ;;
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
    return "$status"
}

. /dev/fd/248
exec 247<&- 248<&-
__sandbox_arm
