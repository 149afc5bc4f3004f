# A test runner that writes JUnit XML. Each file in tests/ has lines `expect NAME GOT WANTED`.
. ./src/total.sh
status=0
expect() {
    failure=
    if [ "$2" != "$3" ]; then
        failure="<failure message=\"$2 is not $3\"/>" status=1
        echo "$1: $2 is not $3"
    fi
    echo "<testcase classname=\"$file\" name=\"$1\">$failure</testcase>" >>report.xml
}
echo '<testsuite name="shop">' >report.xml
for file in tests/*.sh; do . "./$file"; done
echo '</testsuite>' >>report.xml
exit $status
