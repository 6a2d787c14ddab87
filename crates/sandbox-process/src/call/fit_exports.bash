# Follows a large restored state. Linux starts no program whose environment is too large, so this stops exporting the
# largest values until one starts. They keep their values in the shell.
__sandbox_fit_exports() {
    builtin local __sandbox_size __sandbox_name __sandbox_value __sandbox_kept
    __sandbox_kept=()
    # Linux allows 128 KiB in one variable, and a character may take four bytes.
    for __sandbox_size in 131000 32000 1000 0; do
        "$BASH" --version >/dev/null 2>&1
        (($? == 126)) || builtin break
        while IFS= builtin read -r __sandbox_name; do
            __sandbox_value=$__sandbox_name=${!__sandbox_name-}
            ((${#__sandbox_value} > __sandbox_size)) || builtin continue
            # No program would be found without PATH and its like.
            [[ $__sandbox_size == 0 && ${__sandbox_initial[$__sandbox_name]+known} ]] && builtin continue
            builtin export -n "$__sandbox_name"
            __sandbox_kept+=("$__sandbox_name")
        done < <(builtin compgen -e)
        while IFS= builtin read -r __sandbox_name; do
            __sandbox_name=${__sandbox_name##* }
            __sandbox_value=$(builtin declare -f -- "$__sandbox_name")
            ((${#__sandbox_value} > __sandbox_size)) || builtin continue
            builtin export -fn -- "$__sandbox_name"
            __sandbox_kept+=("$__sandbox_name")
        done < <(builtin declare -Fx)
    done
    ((${#__sandbox_kept[@]} > 0)) || builtin return 0
    __sandbox_value=${__sandbox_kept[0]:0:100}
    ((${#__sandbox_kept[@]} == 1)) || __sandbox_value+=" and $((${#__sandbox_kept[@]} - 1)) more"
    builtin printf 'sandbox: stopped exporting %s, since no program starts with so large an environment\n' \
        "$__sandbox_value" >&2
}
__sandbox_fit_exports
builtin unset -f __sandbox_fit_exports
