# Git's clean filter for a masked file. It gives what git has already, and never what the mask shows.
path=$1

# Another worktree has the same attributes, and no mask.
if [ -w "$path" ]; then
    exec cat
fi
# What git has is one side of a conflict, and would pass for its resolution. Only a command that
# holds the index's lock can store it: `git diff` goes on.
if [ -e "$(git rev-parse --git-path index).lock" ]; then
    for side in :1 :2 :3; do
        if git cat-file -e "$side:$path" 2>/dev/null; then
            echo "sandbox: not adding '$path', which is masked and has a conflict" >&2
            exit 1
        fi
    done
fi
for known in :0 :2 HEAD; do
    # A path that is only intended has an empty blob in the index.
    size=$(git cat-file -s "$known:$path" 2>/dev/null) || continue
    if [ "$size" != 0 ] || [ "$known" = HEAD ]; then
        exec git cat-file blob "$known:$path"
    fi
done
echo "sandbox: not adding '$path', which is masked" >&2
exit 1
