#!/bin/sh
# Gate a table's exponent, and say what each outcome calls for. The arguments are those of fit:
#   examples/gate.sh examples/learning_curves.csv --by model --min 0.7
status=0
ratecli fit "$@" || status=$?
case $status in
    0) echo "The rate holds." ;;
    1) echo "The rate has regressed: its whole interval is out of bounds." ;;
    3) echo "The table does not settle it. Add repeats or sizes, or mend the warnings." ;;
    2) echo "The table or the flags are at fault, so nothing was judged." ;;
    *) echo "ratecli could not finish, so nothing was judged." ;;
esac >&2
exit "$status"
