# Stands in for a filter that git cannot run here. It passes on only what needs no filter.
#
# The kind is `lfs`, `skipping-lfs` if the user's git downloads nothing in a checkout, `unused-lfs` if
# it has no such filter either, or `other`.
action=$1 kind=$2 path=$3

can_store() {
    [ -w "$(git rev-parse --git-common-dir)" ] || [ -w "$(git rev-parse --git-path objects)" ]
}

if command -v git-lfs >/dev/null && can_store; then
    case $kind:$action in
        skipping-lfs:smudge) exec git-lfs smudge --skip -- "$path" ;;
        lfs:* | skipping-lfs:*) exec git-lfs "$action" -- "$path" ;;
    esac
fi

refuse() {
    echo "sandbox: '$path' needs a filter, such as Git LFS's, that git cannot run here" >&2
    exit 1
}

content=$(mktemp) || exit
trap 'rm -f "$content"' EXIT
cat >"$content" || exit
size=$(wc -c <"$content")

is_pointer() {
    [ "$kind" != other ] && [ "$size" -lt 1024 ] && head -n 1 "$content" | grep -qx 'version https://git-lfs.github.com/spec/v1'
}

digest() {
    sha256sum <"$content" | cut -c 1-64
}

clean() {
    if is_pointer || git cat-file blob ":0:$path" 2>/dev/null | cmp -s - "$content"; then
        cat "$content"
    elif git cat-file blob ":0:$path" 2>/dev/null | grep -qx "oid sha256:$(digest)"; then
        git cat-file blob ":0:$path"
    elif can_store; then
        refuse
    # Git only compares the result, as in `git status` and `git diff`.
    elif [ "$kind" = other ] || [ "$kind" = unused-lfs ] || [ "$size" = 0 ]; then
        cat "$content"
    else
        printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$(digest)" "$size"
    fi
}

smudge() {
    # Where nothing can be stored, `git apply` writes back what `clean` gave it, which is no object.
    if [ "$kind" = other ] && { can_store || git cat-file -e "$(git hash-object --stdin <"$content")"; }; then
        refuse
    fi
    object=$(sed -nE 's|^oid sha256:(([0-9a-f]{2})([0-9a-f]{2})[0-9a-f]{60})$|\2/\3/\1|p' "$content")
    object=$(git rev-parse --git-common-dir)/lfs/objects/$object
    if is_pointer && [ -f "$object" ]; then
        cat "$object"
    elif ! is_pointer || [ "$kind" != lfs ]; then
        cat "$content"
    else
        refuse
    fi
}

"$action"
