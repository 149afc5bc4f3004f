# shellcheck shell=sh
# Takes the folder of the shim that sources this off PATH. The real program may be a version
# manager's shim that searches PATH in its turn, and it must not find ours again.

tollgate_rest=$PATH:
tollgate_kept=
while [ -n "$tollgate_rest" ]; do
    [ "${tollgate_rest%%:*}" = "${0%/*}" ] || tollgate_kept=$tollgate_kept${tollgate_rest%%:*}:
    tollgate_rest=${tollgate_rest#*:}
done
PATH=${tollgate_kept%:}
