git status; git status -sb; git status --porcelain=v2 -b; git status -z --ignored; git status -uall -s; git status -uno
cd src; git status; git status -s .; git status --porcelain -- '*.rs'; git status --ignored --no-renames
git log
git log --oneline --decorate --all
git log --graph --oneline --all
git log --graph --stat -5
git log --graph --format='%h %s%n%an' --date-order main open
git log -p
git log -p -m -2 main~1; git log --first-parent --stat main~1 -3; git log --cc -3
git log --stat --summary --reverse; git log --numstat --format=%h; git log --name-status --oneline; git log --shortstat -3
git log -p --stat -2 --oneline; git log -p --stat -1; git log --raw -2; git log --name-only --format=
for f in short full fuller raw reference oneline; do git log -3 --pretty=$f main~1; done
git log --format='%H %T %P %an <%ae> %ad %cn %cI %at%n%s%n%b|%d|%D|%f|%<(12,trunc)%s|%x41%%'
for d in iso iso-strict rfc short raw unix 'format:%Y/%m'; do git log -1 --date=$d --format=%ad; done
git log --oneline v0.9..feature; git log --oneline --left-right open...feature; git log --oneline main ^side --no-merges
git log --oneline -- docs; git log --oneline src/main.rs; git log --oneline --full-history -- side.txt
git log --follow --oneline --name-status docs/manual.md
git log --oneline --grep=needle; git log --oneline -i --grep=FIX; git log --oneline --author=Other; git log --oneline --merges
git log --oneline -Sneedle; git log -p -G'clash' --format=%s; git log --oneline --diff-filter=D --skip 0
git log --oneline --since=2023-11-18T00:00:00Z --until=2023-11-21T00:00:00Z; git log -z --format=%s -2; git log --format=format:%h -2
git log nothing
git reflog; git reflog show feature -2; git log -g -1; git stash list; git stash show; git stash show -p 'stash@{0}'
git shortlog HEAD; git shortlog -sne --all
git diff; git diff --cached; git diff HEAD; git diff --stat HEAD; git diff --numstat --cached; git diff --name-status HEAD~4
git diff v0.9 main; git diff v0.9..feature --stat; git diff open...feature --name-only; git diff --merge-base open feature --raw
git diff -w; git diff -U1 -R -- src; git diff --no-renames --summary v0.9 feature; git diff --check HEAD~1 HEAD; echo $?
git diff --quiet; echo $?; git diff --exit-code HEAD HEAD; echo $?; cd src; git diff --relative --stat; git diff main.rs
git show; git show main~1; git show main~2; git show --stat main~2; git show --name-only main~2; git show -s --format=%s v0.9 feature
git show v0.10; git show HEAD:src; git show v0.9:docs/guide.md :src/feature.rs; git show v0.9 -- src/deep; git show --oneline -2
git show HEAD:missing
git blame HEAD src/main.rs; git blame docs/manual.md; git blame -s -L3,+2 src/main.rs; git blame -w -e -n -l -L8,9 HEAD -- src/main.rs
git blame -p -L 19,31 HEAD src/main.rs; git blame --line-porcelain -L30 docs/manual.md; git blame -s src/feature.rs
git grep -n 'step(1'; git grep -c step; git grep -l -i LINE; git grep -L step; git grep -w -e feature -e more; git grep nothing; echo $?
git grep -n -C1 'main(' v0.10; git grep --cached -h staged; git grep -oE 'step\(2[0-9]' -- '*.rs'; git grep binary HEAD; cd src; git grep -vn step
git ls-files; git ls-files -s; git ls-files -o; git ls-files -o --exclude-standard --directory; git ls-files -m -d; git ls-files -oi --exclude-standard
cd src; git ls-files; git ls-files --full-name -z deep; git ls-files ../docs; git ls-files --error-unmatch no; echo $?
git ls-tree HEAD; git ls-tree -r -l HEAD; git ls-tree -rt --name-only HEAD src; git ls-tree -d HEAD; git ls-tree --abbrev HEAD src/; cd src; git ls-tree HEAD
git cat-file -p HEAD; git cat-file -p 'HEAD^{tree}'; git cat-file -t v0.10; git cat-file -p v0.10; git cat-file -s HEAD:logo.bin; git cat-file commit v0.10
git cat-file -e HEAD; echo $?; printf 'HEAD\nnone\n' | git cat-file --batch-check; echo HEAD:link | git cat-file --batch; git hash-object src/new.rs
git rev-parse HEAD main~2^2 'v0.10^{}' @{u} HEAD@{1} :src/new.rs ':/needle' v0.9..main; git rev-parse --short HEAD; git rev-parse --abbrev-ref HEAD @{u}
git rev-parse --show-toplevel --git-dir --is-inside-work-tree --is-bare-repository; git -C src/deep rev-parse --show-prefix --show-cdup --git-dir --git-common-dir
git rev-parse --verify -q none; echo $?; git rev-parse --symbolic-full-name HEAD v0.9; git rev-parse --verify none
git rev-list --all; git rev-list --count HEAD; git rev-list --left-right --count open...main; git rev-list --parents --topo-order -4 HEAD; git rev-list --max-parents=0 HEAD
git merge-base open feature; git merge-base -a side main; git merge-base --is-ancestor side main; echo $?; git merge-base --is-ancestor open main; echo $?
git branch; git branch -a; git branch -r; git branch -vv; git branch --show-current; git branch --merged; git branch --no-merged main; git branch --contains feature
git branch --list 'f*'; git branch --sort=-committerdate --format='%(HEAD) %(refname:short) %(upstream:short) %(upstream:track) %(subject)'
git tag; git tag -n; git tag -n3 -l '*10'; git tag --sort=v:refname; git tag --contains main~3; git tag --points-at v0.9
git for-each-ref; git for-each-ref --count=2 --format='%(objectname:short)%09%(creatordate:iso) %(authorname)' refs/tags; git show-ref --heads; git symbolic-ref --short HEAD
git remote; git remote -v; git remote get-url origin; git remote get-url none; echo $?
git config core.bare; git config --local -l; git config --get-regexp '^branch'; git config none.such; echo $?; git -c a.b=1k config --int a.b; git config --show-origin core.bare
git check-ignore a.log keep.log build/out src; git check-ignore -v -n a.log keep.log src; git check-ignore src; echo $?
git -C "$SHALLOW" log --oneline --stat; git -C "$SHALLOW" status; git -C "$SHALLOW" rev-parse --is-shallow-repository
