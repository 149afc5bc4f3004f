#!/bin/sh
# Makes `cargo test` and `cargo nextest run` name each test and go on after a failure.
# shellcheck source=adapters/reports/src/scripts/leave_path.sh
. "${0%/*}/../leave_path.sh"
# What a test starts is part of that test, and must behave as it always does.
[ -z "${TOLLGATE_IN_RUNNER-}" ] || exec cargo "$@"

# Prints the subcommand and the word after it.
subcommand() {
    while [ $# -gt 0 ]; do
        case $1 in
        --color | --config | -C | -Z) [ $# -lt 2 ] || shift ;;
        -* | +*) ;;
        *) echo "$1 ${2-}" && return ;;
        esac
        shift
    done
}

# Runs the arguments without those for the harness, to build the tests and say where they are.
list_binaries() {
    tollgate_ended=
    for tollgate_word; do
        shift
        [ "$tollgate_word" != -- ] || tollgate_ended=1
        [ -n "$tollgate_ended" ] || set -- "$@" "$tollgate_word"
    done
    cargo "$@" --no-run --message-format=json 2>/dev/null </dev/null | grep '"executable":"'
}

# A harness of the project's own may refuse filters. Only the standard one reads this variable.
takes_filters() {
    sed -n 's/.*"test":true},"features".*"executable":"\([^"]*\)".*/\1/p' "$1" |
        while IFS= read -r tollgate_word; do
            grep -q RUST_TEST_THREADS "$tollgate_word" || exit 1
        done
}

case $(subcommand "$@") in
"test "* | "t "*) ;;
"nextest run" | "nextest r")
    export TOLLGATE_IN_RUNNER=1 NEXTEST_STATUS_LEVEL=skip NEXTEST_FAILURE_OUTPUT=immediate
    case " $* " in
    *fail-fast* | *" --max-fail"* | *" --ff "* | *" --nff "* | *" --no-run "*) exec cargo "$@" ;;
    esac
    tollgate_previous=
    for tollgate_word; do
        shift
        set -- "$@" "$tollgate_word"
        [ "$tollgate_previous" != nextest ] || set -- "$@" --no-fail-fast
        tollgate_previous=$tollgate_word
    done
    exec cargo "$@"
    ;;
*) exec cargo "$@" ;;
esac
case " $* " in
*" --no-run "* | *" --list "* | *" --help "* | *" -h "*) exec cargo "$@" ;;
esac

tollgate_part=cargo tollgate_previous='' tollgate_filtered=''
for tollgate_word; do
    shift
    case $tollgate_part:$tollgate_word in
    *:-q | *:--quiet | *:--format=terse | test:--no-fail-fast) continue ;;
    harness:terse) [ "$tollgate_previous" != --format ] || tollgate_word=pretty ;;
    cargo:test | cargo:t)
        tollgate_part='test'
        set -- "$@" "$tollgate_word"
        tollgate_word=--no-fail-fast
        ;;
    test:--) tollgate_part=harness ;;
    harness:--exact) tollgate_filtered=1 ;;
    cargo:* | *:-*) ;;
    *)
        case $tollgate_previous in
        -p | --package | --exclude | -F | --features | --test | --bin | --example | --bench) ;;
        -j | --jobs | --profile | --target | --target-dir | --manifest-path | --color) ;;
        --config | --test-threads | --skip) ;;
        *) tollgate_filtered=1 ;;
        esac
        ;;
    esac
    set -- "$@" "$tollgate_word"
    tollgate_previous=$tollgate_word
done

export TOLLGATE_IN_RUNNER=1 CARGO_TERM_QUIET=false
tollgate_messages=$(mktemp "${0%/shims/cargo/cargo}/cargo/XXXXXX" 2>/dev/null) || exec cargo "$@"
list_binaries "$@" >"$tollgate_messages"

# Filters add up, so beside one of the command's own they would run tests that it leaves out.
if [ -n "${TOLLGATE_FOCUS_CARGO+set}" ] && [ -z "$tollgate_filtered" ] &&
    takes_filters "$tollgate_messages"; then
    [ "$tollgate_part" = harness ] || set -- "$@" --
    # shellcheck disable=SC2086 # Each word is a filter, and none has a wildcard.
    set -- "$@" ${TOLLGATE_FOCUS_CARGO:-no-test-has-this-name}
fi
exec cargo "$@"
