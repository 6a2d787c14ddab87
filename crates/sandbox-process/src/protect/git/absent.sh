# Stands in for a filter that git cannot run here. It passes on only what needs no filter.
#
# The kind is `lfs`, `unused-lfs` if the user's git has no such filter either, or `other`.
action=$1 kind=$2 path=$3

if [ "$kind" = lfs ] && command -v git-lfs >/dev/null && [ -w "$(git rev-parse --git-common-dir)" ]; then
    exec git-lfs "$action" -- "$path"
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

clean() {
    if is_pointer || git cat-file blob ":0:$path" 2>/dev/null | cmp -s - "$content"; then
        cat "$content"
    elif git cat-file blob ":0:$path" 2>/dev/null | grep -qx "oid sha256:$(sha256sum <"$content" | cut -c 1-64)"; then
        git cat-file blob ":0:$path"
    else
        refuse
    fi
}

smudge() {
    [ "$kind" != other ] || refuse
    object=$(sed -nE 's|^oid sha256:(([0-9a-f]{2})([0-9a-f]{2})[0-9a-f]{60})$|\2/\3/\1|p' "$content")
    object=$(git rev-parse --git-common-dir)/lfs/objects/$object
    if is_pointer && [ -f "$object" ]; then
        cat "$object"
    elif ! is_pointer || [ "$kind" = unused-lfs ]; then
        cat "$content"
    else
        refuse
    fi
}

"$action"
