# The scripted agent, and with `checks` the repository's check. It sits in a folder through which a
# test steers it: STAGE.sh replaces what a stage does, and while hold-STAGE exists the stage waits.
here=$(dirname "$0")
stage=${1:-$TOLLGATE_STAGE}
[ "$stage" = checks ] || cat >"$here/$stage.prompt"
echo "$stage" >>"$here/stages"

if [ -e "$here/hold-$stage" ]; then
    case $stage in checks | push) ;; *) echo "Begun before the wait" >>src/export.rs ;; esac
    (while [ -e "$here/hold-$stage" ]; do sleep 0.05; done) &
    echo "$$ $!" >"$here/pids.new" && mv "$here/pids.new" "$here/pids-$stage"
    wait
fi

if [ -e "$here/$stage.sh" ]; then
    . "$here/$stage.sh"
    exit
fi

case $stage in
plan)
    printf '## Summary\n\nExport as CSV.\n\n## Files to change\n\n- `src/export.rs`\n\n' >.workspace/plan.md
    printf '## Acceptance criteria\n\n' >>.workspace/plan.md
    { grep '^- C[0-9]' "$here/plan.prompt" || echo '- It exports'; } >>.workspace/plan.md
    echo "A stray change" >stray.txt
    echo "PLAN_READY:$TOLLGATE_BRANCH"
    ;;
revise)
    if sed -n '/^# New messages/,$p' "$here/revise.prompt" | grep -q 'Why CSV'; then
        echo "ANSWER: Spreadsheets read it."
    else
        echo "- It has a header" >>.workspace/plan.md
    fi
    ;;
implement)
    echo "// For issue $TOLLGATE_ISSUE" >>src/export.rs
    echo "CRITERIA_MET:all"
    ;;
repair)
    kept=$(grep -v BROKEN src/export.rs)
    printf '%s\n// Repaired\n' "$kept" >src/export.rs
    ;;
checks)
    ! grep BROKEN src/export.rs
    ;;
esac
