# shellcheck shell=bash
# Installs the peers into a cache outside the checkout. Sourced by `run` and `lint`.
#
# To add a peer, write an `install_NAME FOLDER ARGUMENT...` function or reuse one, and give it a
# `provide` line in `run`.

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tollgate/peers

fail() {
    echo "tests/peers: $*" >&2
    exit 1
}

# need PROGRAM PURPOSE
need() {
    command -v "$1" >/dev/null || fail "$1 is not on PATH. Install it: it is needed $2."
}

# provide VARIABLE RECIPE ARGUMENT...
#
# Sets VARIABLE to the folder that `install_RECIPE FOLDER ARGUMENT...` fills. The folder is named
# by a hash of the recipe and its arguments (of the content, for a file of ours), so a changed pin
# gets a new one. Python and conda environments cannot be moved into place once built, so a mark
# that is written last tells a whole install from an interrupted one.
provide() {
    local variable=$1 recipe=install_$2 argument key folder
    shift 2
    need flock "to share the cache (util-linux)"
    key=$({
        declare -f "$recipe"
        for argument; do
            if [[ $argument == "$here"/* ]]; then cat "$argument"; else echo "$argument"; fi
        done
    } | sha256sum)
    folder=$cache/${variable,,}-${key:0:12}
    mkdir -p "$cache"
    (
        flock 9
        if [[ ! -e $folder/.whole ]]; then
            echo "Installing $folder" >&2
            rm -rf "$folder"
            "$recipe" "$folder" "$@" >&2 9>&-
            touch "$folder/.whole"
        fi
    ) 9>"$folder.lock"
    printf -v "$variable" %s "$folder"
}

# install_python FOLDER REQUIREMENTS
install_python() {
    need python3 "for the Python checks"
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "python3 is older than 3.11. Put a newer one first on PATH."
    python3 -m venv "$1" || fail "python3 cannot make an environment. Install python3-venv."
    "$1/bin/python" -m pip install --quiet --only-binary :all: --requirement "$2"
}

# install_npm FOLDER PACKAGE@VERSION...
install_npm() {
    need npm "to install $2"
    mkdir "$1"
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --save-exact "${@:2}"
}

# What drives the browser, and what checks the types of that and of the dashboard's script.
browser_tools=(playwright-core@1.66.1 axe-core@4.14.1 typescript@7.1.2 @types/node@20.19.0)
# GitHub's own client.
octokit=octokit@5.0.7

# install_debian FOLDER PACKAGE=VERSION...
#
# Unpacks them, with those of their dependencies that the system lacks. It needs no root, and
# leaves the system's packages and lists alone.
install_debian() {
    need apt-get "to fetch $2. On other systems than Debian 12, set CHROMIUM and OLD_BUBBLEWRAP to your own"
    local apt=(apt-get -qq -o "Dir::State::Lists=$1/apt/lists" -o "Dir::Cache=$1/apt"
        -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)") package
    mkdir -p "$1"/apt/{lists,archives}/partial
    "${apt[@]}" update
    "${apt[@]}" install --download-only --reinstall --allow-downgrades --no-install-recommends "${@:2}" ||
        fail "apt has no $2. On other systems than Debian 12, set CHROMIUM and OLD_BUBBLEWRAP to your own."
    for package in "$1"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
    rm -r "$1/apt"
}

# install_chromium FOLDER VERSION FONT=VERSION..., which sees no other fonts.
install_chromium() {
    install_debian "$1" "chromium-headless-shell=$2" "chromium-common=$2" "${@:3}"
    cat >"$1/fonts.conf" <<END
<fontconfig>
  <dir>$1/usr/share/fonts</dir><cachedir>$1/font-cache</cachedir>
  <alias><family>monospace</family><prefer><family>DejaVu Sans Mono</family></prefer></alias>
</fontconfig>
END
    cat >"$1/chromium" <<END
#!/bin/sh
export FONTCONFIG_FILE="$1/fonts.conf"
export LD_LIBRARY_PATH="$(find "$1/usr/lib" -name '*.so*' -printf '%h\n' | sort -u | paste -sd:)"
exec "$1/usr/lib/chromium/chromium-headless-shell" "\$@"
END
    chmod +x "$1/chromium"
}

# install_agents FOLDER CLAUDE_VERSION CODEX_VERSION
install_agents() {
    need npm "to install the coding agents"
    mkdir "$1"
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --save-exact \
        "@anthropic-ai/claude-code@$2" "@openai/codex@$3"
    # It puts the program for this platform in place.
    node "$1/node_modules/@anthropic-ai/claude-code/install.cjs"
}

# install_acp_agents FOLDER OPENCODE_VERSION GEMINI_VERSION
install_acp_agents() {
    need npm "to install the coding agents"
    mkdir "$1"
    npm install --prefix "$1" --ignore-scripts --no-audit --no-fund --save-exact \
        "opencode-ai@$2" "@google/gemini-cli@$3"
    # It puts the program for this platform in place.
    node "$1/node_modules/opencode-ai/postinstall.mjs"
}

# install_npm_file FOLDER PACKAGE@VERSION PATH, for one file of a package too large to keep.
install_npm_file() {
    need npm "to fetch $2"
    mkdir "$1"
    (cd "$1" && npm pack --loglevel error --ignore-scripts "$2")
    tar -xzf "$1"/*.tgz -C "$1" --strip-components 1 "package/$3"
    rm "$1"/*.tgz
}

# install_conda FOLDER SPEC...
install_conda() {
    need micromamba "to install $2 from conda-forge"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}

# install_model FOLDER PYTHON CONVERTER
install_model() {
    mkdir "$1"
    "$2" "$3" "$1/model.gguf"
}
