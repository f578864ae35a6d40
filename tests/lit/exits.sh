expected=$1
shift
"$@"
actual=$?
[ "$actual" -eq "$expected" ] || { echo "exit status $actual, expected $expected" >&2; exit 1; }
