#!/bin/sh
# Puts the hook back where a script has replaced NODE_OPTIONS, as Jest needs for ES modules.
# shellcheck source=adapters/reports/src/scripts/leave_path.sh
. "${0%/*}/../leave_path.sh"

tollgate_hook=${0%/shims/node/node}/node/hook.cjs
case ${NODE_OPTIONS-} in
*"$tollgate_hook"*) ;;
*) export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$tollgate_hook\"" ;;
esac
exec node "$@"
