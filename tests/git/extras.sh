# Adds repositories beside that of history.sh: `people`, with long messages and a mailmap, `nest`, with submodules,
# and some that are in the middle of an operation.
clock=1600000000
cd "$EXTRAS"
git init -q -b main people
cd people
mkdir -p lib/inner private
printf '#include <a>\n\n// Adds.\nint add(int a)\n{\n\tone;\n\ttwo;\n\tthree;\n\tfour;\n\tfive;\n}\n\nint sub(int a)\n{\n\tone;\n\tsix;\n\tseven;\n\teight;\n\tnine;\n}\n' > lib/calc.c
printf 'the quick brown fox\njumps over\n\nthe lazy dog, twice\n' > prose.txt
echo 'version $Format:%h %an$ $Format' > VERSION
echo secret > private/notes
long=$(printf 'folder%.0s' {1..15})
mkdir -p "$long/$long"
echo deep > "$long/$long/$long$long"
echo split > "$long/$long/name"
ln -s "$long/$long/name" far
printf 'private export-ignore\n*.tmp export-ignore\nVERSION export-subst\n*.txt text eol=crlf who=me\n' > .gitattributes
touch lib/inner/left.tmp
printf 'Ann Proper <ann@example.test> <old@example.test>\n# a comment\nZoë <zoe@example.test>\n' > .mailmap
commit -m '[PATCH] Begin' --author 'ann <old@example.test>' 2> /dev/null
git tag -a v1.0 -m 'First release'
sed -i 's/\tthree;/ \tthree and a half;  /' lib/calc.c
sed -i 's/quick brown/slow/; s/twice/once more/' prose.txt
commit --author 'zoe <zoe@example.test>' -m 'Café: a subject that is long enough to be folded, once it stands in the header of a mail' -m 'A body of
several lines, which goes on for long enough to be filled anew.
- an item
From here on' -m 'Fixes: #12
Co-authored-by: ann <old@example.test>
Note:  a value
  that is folded' 2> /dev/null
git notes add -m 'A note'
git checkout -q -b topic
cp lib/calc.c lib/inner/copy.c
printf '\nint mul(void)\n{\n}\n\n\n' >> lib/calc.c
commit -m 'Copy the calculator, under a plain subject that is also too long for one line of a mail' --author 'Doe, J. R <doe@example.test>'
printf '\0\1' > data.bin
commit -m 'Add data' -m 'Some text.' -m 'Signed-off-by: Test Person <test@example.test>'
git checkout -q main
git cherry-pick topic > /dev/null
git tag v1.1-rc1
sed -i 's/nine/ten/' lib/calc.c
commit -m 'Count to ten'
git tag v1.1
for arm in a b c; do
  git checkout -q -b "arm/$arm" main~1
  echo $arm > $arm
  commit -m "Arm $arm"
done
git checkout -q main
git merge -q arm/a arm/b arm/c > /dev/null
git checkout -q -b latin
git -c i18n.commitEncoding=ISO-8859-1 commit -q --allow-empty -m $'Gr\xfc\xdfe'
git checkout -q main
git worktree add -q ../linked arm/a
git worktree add -q --detach ../loose
git -C ../loose commit -q --allow-empty -m 'Only in a work tree'

cd "$EXTRAS"
git init -q -b main nest
cd nest
for name in ahead clean edited littered quiet; do
  git init -q -b main $name
  (cd $name; echo 1 > file; commit -m One)
  git config -f .gitmodules submodule.$name.path $name
  git config submodule.$name.active true
done
git config -f .gitmodules submodule.quiet.ignore dirty
commit -m Nest 2> /dev/null
(cd ahead; echo 2 > file; commit -m Two; echo 3 > file)
echo 2 | tee edited/file quiet/file littered/stray > /dev/null

for state in rebasing applying bisecting picking; do
  git init -q -b main "$EXTRAS/$state"
  cd "$EXTRAS/$state"
  for n in 1 2 3 4; do echo $n > file; commit -m "Step $n"; done
  git checkout -q -b other main~3
  echo other > file
  commit -m Other
done
cd "$EXTRAS"
if git -C rebasing rebase other main &> /dev/null; then exit 1; fi
git -C applying format-patch -1 --stdout main > mail
if git -C applying am ../mail &> /dev/null; then exit 1; fi
if git -C picking cherry-pick other..main &> /dev/null; then exit 1; fi
git -C bisecting bisect start main main~3 > /dev/null
mkdir -p left/sub right/sub
echo same | tee left/same right/same > /dev/null
echo old > left/sub/file; echo new > right/sub/file; seq 3 > left/gone; echo fresh > right/fresh
seq 10 40 | tee left/before > right/after
