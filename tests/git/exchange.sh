# Makes the repositories that exchange.txt fetches from. late.git is early.git after more work.
ci() {
  seq "$1" 3000 > "d/long"
  echo "$1" > "file$1"
  git add -A
  GIT_COMMITTER_DATE="$((1700000000 + $1)) +0000" git commit -qm "change $1"
}
git init -q -b main work
cd work
mkdir d
printf 'echo\r\n' > 'd/été run'
chmod +x 'd/été run'
ln -s d/long link
ci 1
git tag -am first v1
git branch gone
ci 2
git checkout -qb rewritten
ci 3
git checkout -q main
ci 4
git tag light
git clone -q --bare . ../early.git

ci 5
git tag -am second v2
ci 6
git branch -qD gone
git tag -f light > /dev/null
git checkout -qB rewritten main~3
ci 7
git checkout -qb a/long/name/of/a/branch v1
ci 8
git tag -am 'off main' v3
git checkout -q main
git tag -am 'of a file' blob HEAD:file1
git clone -q --bare . ../late.git
git -C ../late.git update-ref refs/pull/1/head main~
git -C ../late.git repack -qad
git clone -q --bare --depth 2 "file://$PWD" ../shallow.git
git init -q --bare -b trunk ../empty.git
