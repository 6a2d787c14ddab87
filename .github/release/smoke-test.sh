#!/usr/bin/env bash
# Usage: smoke-test.sh PLATFORM DIST
# Installs this machine's CLI, wheel, npm tarball and jar from DIST in an empty folder, and runs a script with each.
set -euo pipefail
platform=$1
dist=$(cd "$2" && pwd)
version=$("$(dirname "$0")/version.sh")
scratch=$(mktemp -d)
trap 'cd / && rm -rf "$scratch"' EXIT
cd "$scratch"

script='seq 100 | sort -rn | head -n 1 | jq .+1'

# check NAME COMMAND...: the command gets the script as its last argument.
check() {
  local printed
  printed=$("${@:2}" "$script")
  if [[ ${printed%$'\r'} != 101 ]]; then
    echo "$1 printed '$printed', and not 101" >&2
    exit 1
  fi
  echo "$1 works"
}

if [[ $platform == windows-* ]]; then
  python -m zipfile --extract "$dist/sandbox-$version-$platform.zip" .
  python -m venv venv
  python=venv/Scripts/python
else
  tar -xzf "$dist/sandbox-$version-$platform.tar.gz"
  python3 -m venv venv
  python=venv/bin/python
fi
check 'the CLI' ./sandbox run -c

"$python" -m pip install --quiet --no-index --find-links "$dist" "vbash-sandbox==$version"
cat > smoke.py << 'END'
import sys
import vbash
print(vbash.Sandbox().exec(sys.argv[1]).stdout, end="")
END
check 'the wheel' "$python" smoke.py

npm install --prefix . --loglevel error --no-audit "$dist/vbash-$version.tgz"
cat > smoke.mjs << 'END'
import { Sandbox } from "vbash";
process.stdout.write((await new Sandbox().exec(process.argv[2])).stdout);
END
check 'the npm package' node smoke.mjs

cat > Smoke.java << 'END'
class Smoke {
    public static void main(String[] args) {
        try (dev.vbash.Bash bash = dev.vbash.Bash.builder().build()) {
            System.out.print(bash.execOrThrow(args[0]).stdout());
        }
    }
}
END
check 'the jar' java -cp "$dist/vbash-$version.jar" Smoke.java
