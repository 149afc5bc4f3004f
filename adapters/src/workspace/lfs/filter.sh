#!/bin/sh
# The filter `lfs` of the disposable repository in a sandbox, so that `git status`, `git stash` and
# `git restore` work there without git-lfs. The host never runs it.
set -eu
view=${0%/*}
read -r borrowed <"$view/objects/info/alternates"
mkdir -p "$view/lfs/tmp"
input=$view/lfs/tmp/filter-$$
trap 'rm -f "$input"' EXIT
cat >"$input"
size=$(($(wc -c <"$input")))

# Sets `object` to where the content with this id is, or else to where it belongs.
locate() {
    rest=${1#??}
    place=lfs/objects/${1%"$rest"}/${rest%"${rest#??}"}/$1
    object=${borrowed%/*}/$place
    [ -f "$object" ] || object=$view/$place
}

oid=
if [ "$size" -lt 1024 ] && head -n 1 "$input" | grep -q '^version http'; then
    oid=$(sed -n 's/^oid sha256:\([0-9a-f]\{64\}\).*/\1/p' "$input")
fi

if [ "$1" = smudge ] && [ -n "$oid" ] && locate "$oid" && [ -f "$object" ]; then
    cat "$object"
elif [ "$1" = clean ] && [ -z "$oid" ] && [ "$size" -gt 0 ]; then
    if command -v sha256sum >/dev/null; then oid=$(sha256sum <"$input"); else oid=$(shasum -a 256 <"$input"); fi
    oid=${oid%% *}
    locate "$oid"
    [ -f "$object" ] || { mkdir -p "${object%/*}" && mv "$input" "$object"; }
    printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %s\n' "$oid" "$size"
else
    cat "$input"
fi
