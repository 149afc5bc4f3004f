#!/bin/sh
# Makes `go test` name each test, and keeps it to the focus.
# shellcheck source=adapters/reports/src/scripts/leave_path.sh
. "${0%/*}/../leave_path.sh"
# What a test starts is part of that test, and must behave as it always does.
[ -z "${TOLLGATE_IN_RUNNER-}" ] || exec go "$@"

# Go wants -C before any other flag, on either side of the subcommand.
tollgate_folder=
case ${1-}:${2-} in
-C:?*) tollgate_folder=-C=$2 && shift 2 ;;
-C=*) tollgate_folder=$1 && shift ;;
test:-C) [ $# -lt 3 ] || { tollgate_folder=-C=$3 && shift 3 && set -- test "$@"; } ;;
test:-C=*) tollgate_folder=$2 && shift 2 && set -- test "$@" ;;
esac

if [ "${1-}" = test ]; then
    shift
    export TOLLGATE_IN_RUNNER=1
    # Ours come first, so that a -run of the command's own replaces the focus.
    case ${GOFLAGS-} in
    *-run=*) set -- test -v "$@" ;;
    *) set -- test -v ${TOLLGATE_FOCUS_GO:+"-run=$TOLLGATE_FOCUS_GO"} "$@" ;;
    esac
fi
exec go ${tollgate_folder:+"$tollgate_folder"} "$@"
