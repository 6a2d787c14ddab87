# Builds a repository with merges, renames, binary files, tags, a remote, packed and loose objects, and local changes.
set -e
clock=1700000000
commit() {
  clock=$((clock + 86400))
  export GIT_AUTHOR_DATE="$clock +0200" GIT_COMMITTER_DATE="$((clock + 60)) -0500"
  git add -A
  git commit -q "$@"
}
git init -q -b main
mkdir -p src/deep docs
printf 'fn main() {\n' > src/main.rs; seq -f '    step(%g);' 40 >> src/main.rs; echo '}' >> src/main.rs
seq -f 'line %g of the guide' 30 > docs/guide.md
printf '\0\1\2binary' > logo.bin
printf 'no newline' > 'with space é.txt'
printf 'a\r\nb\r\n' > src/deep/dos.txt
printf '*.log\n/build/\n!keep.log\n' > .gitignore
ln -s src/main.rs link
commit -m 'Start the project' -m 'With a body.

And	a second paragraph.'
git tag v0.9
sed -i 's/step(5)/needle(5)/' src/main.rs; commit -m 'Add a needle'
git checkout -q -b feature
sed -i 's/step(30)/feature(30)/' src/main.rs; echo feature > src/feature.rs
commit -m 'Add a feature' --author 'Other Person <other@example.test>'
git mv docs/guide.md docs/manual.md; echo more >> docs/manual.md; commit -m 'Rename the guide'
git checkout -q main
sed -i 's/step(20)/main(20)/; s/step(30)/clash(30)/' src/main.rs; printf '\0\3' >> logo.bin; chmod +x src/deep/dos.txt
commit -m 'Fix: change main'
git tag -a v0.10 -m 'Release 0.10' -m 'Notes.'
git checkout -q -b side HEAD~2
echo side > side.txt; commit -m 'Work on the side'
git checkout -q main
git merge -q feature > /dev/null || sed -i '/^[<=>]\{7\}/d' src/main.rs
commit -m "Merge branch 'feature'"
git merge -q --no-commit side 2> /dev/null; commit -m "Merge branch 'side'"
git remote add origin https://example.test/project.git
git update-ref refs/remotes/origin/main HEAD~1
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main
git branch -q -u origin/main
git gc -q
sed -i '/needle/d; s/step(1)/step(1) /' src/main.rs; git rm -q side.txt; commit -m 'Remove the needle'
git checkout -q -b open HEAD~3
echo open > open.txt; commit -m 'Unmerged work'
git checkout -q main
echo stashed >> docs/manual.md; git stash -q
echo staged >> src/feature.rs; echo new > src/new.rs; git add src; git mv link moved
echo unstaged >> src/feature.rs; sed -i 's/^    step(9)/\tstep(9)/' src/main.rs; rm logo.bin
mkdir -p build fresh/inner; touch build/out a.log keep.log fresh/inner/file 'odd name'
