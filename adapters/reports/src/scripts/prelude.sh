# shellcheck shell=sh
# Turns reporting on in the shell that then runs the command. TOLLGATE_REPORTS is the run's folder.

# A program that is missing gets no shim, so that the shell still says that it is missing.
for tollgate_item in cargo go node; do
    if command -v "$tollgate_item" >/dev/null 2>&1; then
        PATH=$TOLLGATE_REPORTS/shims/$tollgate_item:$PATH
    fi
done

export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }--require \"$TOLLGATE_REPORTS/node/hook.cjs\""

export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$TOLLGATE_REPORTS/python"
# The plug-in takes these out again: they serve a pytest that does not load it. pytest expands $PWD,
# so that runs in different folders keep their own files. `-p` undoes a project's `-p no:junitxml`.
export TOLLGATE_PYTEST_ADDOPTS="-p junitxml --continue-on-collection-errors \"--junitxml=$TOLLGATE_REPORTS/pytest/\$PWD/junit.xml\""
export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:+$PYTEST_ADDOPTS }$TOLLGATE_PYTEST_ADDOPTS"

# One module's failure must not keep Gradle from testing the others.
export GRADLE_OPTS="${GRADLE_OPTS:+$GRADLE_OPTS }-Dorg.gradle.continue=true"
# Without its earlier results, Gradle does not call a test task up to date.
while IFS= read -r tollgate_item; do
    rm -f -- "$tollgate_item" 2>/dev/null
done <"$TOLLGATE_REPORTS/outdated"

unset tollgate_item
