# Git's editor in an overlay. `own` is the user's GIT_EDITOR, and `is_users` knows the user's editors.
# Without a terminal nobody can answer one of those, so the text stays as git has prepared it.
# An editor that a command chose, such as `git -c core.editor='sed -i ...'`, runs as usual.
unset GIT_EDITOR
editor=$(git var GIT_EDITOR 2>/dev/null)
if [ -t 0 ] && [ -t 1 ]; then
    editor=${own:-${editor:-vi}}
elif is_users "$editor"; then
    exit 0
fi
exec sh -c "$editor \"\$@\"" "$editor" "$@"
