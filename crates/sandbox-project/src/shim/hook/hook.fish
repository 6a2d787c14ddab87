# Keeps sandbox's shims first on PATH, with one for each tool that PATH has.

# This changes with PATH, and when a folder on it does. Times count in whole seconds.
function __sandbox_state
    printf '%s\n' $PATH
    command --all --search %%TOOLS%%
    set -q VIRTUAL_ENV; and count $VIRTUAL_ENV/bin/*
    builtin --query path; and path mtime -- $PATH 2>/dev/null
end

function __sandbox_refresh --on-variable PATH
    if set -q __sandbox_is_busy; or test "$PATH" = "$__sandbox_path"
        return 0
    end
    set -g __sandbox_is_busy
    if set -l code (%%COMMAND%% %%FOLDER%%)
        printf '%s\n' $code | source
    else if test "$PATH[1]" != %%FOLDER%%
        set -gx PATH %%FOLDER%% $PATH
    end
    set -g __sandbox_path "$PATH"
    set -g __sandbox_seen (__sandbox_state)
    set -e __sandbox_is_busy
    return 0
end

function __sandbox_check --on-event fish_preexec --on-event fish_prompt
    # Ctrl-C may have ended a refresh.
    set -e __sandbox_is_busy
    set -l state (__sandbox_state)
    if test "$state" != "$__sandbox_seen"
        set -g __sandbox_path
        __sandbox_refresh
    end
    return 0
end

# Other shells tell a program that it was typed, and not started by a script's first line, in `$_`.
function __sandbox_note_typed --on-event fish_preexec
    set -e SANDBOX_SHIM_TYPED
    if string match -qr -- '(^|[;|&(\n]|\b(and|or|not|env|time|command) )\s*(node|python|pypy|ruby|bun)\S*\s' $argv[1]
        set -gx SANDBOX_SHIM_TYPED 1
    end
    return 0
end

__sandbox_check
