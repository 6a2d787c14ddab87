//! grep, sed, awk, jq and the other commands of the virtual sandbox.
