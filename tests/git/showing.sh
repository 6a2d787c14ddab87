git log --color --graph --all --decorate --stat -p; git -c color.ui=always log --oneline --decorate=full --all
git -c color.diff.commit='bold #ff0080 ul' -c color.decorate.branch='reverse 208 brightblue' -c color.diff.new=blue show --color --decorate v0.10
git show --color main~2; git show --color -c main~2; git show --raw main~2; git show --name-status main~2; git show --color HEAD:src
git diff --color HEAD; git diff --color --ws-error-highlight=all HEAD~1 HEAD; git diff --color --check HEAD~1 HEAD
git log --color --format='%C(auto)%h%d %C(bold red)%s%Creset %Cblue%an%C(reset)' -4; git log -2 --format='%C(red)a%C(always,green)b%C(auto,blue)c%C(auto)%h'
git log -3 --format='%<|(20)%h%>|(40)%an|%><(21)%s|%>>(6)%an|%<(8,ltrunc)%s%<(8,mtrunc)%s'; git log --color --graph -4 --format='%<|(20)%C(red)%h%Creset|'
git log -2 --format='%z %aZ %(nothing) %(trailers:nothing) %w(x) %<(x) %G? %GS %GT %S %m %+s%-b% an %'; git log --format='%C(nothing)x' --color -1
git -c pretty.mine='%h %s' -c pretty.again=mine log -2 --pretty=again; git log -1 --pretty=one; git log -1 --pretty=nothing; echo $?
git log --format='%(describe) %(describe:tags,abbrev=5) %(describe:tags,match=*9)'; git log --date=human -2; git log --date=iso-local -1; git log -1 --date=no
git -c color.ui=always status; git -c color.status=always status -sb; git -c color.ui=always status --porcelain -b
git status -v; git status -vv --show-stash; git status -s --ignored=matching; git status --porcelain=v2 --show-stash; git -C src -c status.relativePaths=false status -s
git branch --color -avv; git branch --color; git -c color.ui=always tag --format='%(color:red)%(refname)'; git branch -i --list 'F*'
git describe; git describe --tags HEAD~3 side; git describe --all open; git describe --long v0.10; git describe --dirty --abbrev=4; git describe --abbrev=0; git describe side; echo $?
git describe --always side; git describe --exact-match; git describe --contains v0.10~1 v0.10; git describe --tags --exclude '*10'; git describe --first-parent; git describe --contains --all feature~1
git name-rev HEAD~2 feature~1 v0.10 side~1; git name-rev --tags --name-only v0.10~1 HEAD; git rev-list --all | git name-rev --annotate-stdin; git name-rev --refs='main' feature
git diff-tree HEAD; git diff-tree -r --root v0.9; git diff-tree v0.9; git diff-tree -t v0.9 main; git diff-tree --no-commit-id --name-only -r feature; git diff-tree -p -M feature
git diff-tree -m main~2; git diff-tree -c main~2; git diff-tree --cc main~2; git diff-tree --pretty --stat HEAD; git diff-tree -s --format=%s HEAD; git diff-tree --quiet v0.9 main; echo $?
git rev-list main | git diff-tree --stdin -r --name-status -z; git diff-tree --abbrev v0.9 main -- src; git diff-tree --numstat v0.9..main
git diff-index --cached HEAD; git diff-index --cached -M --name-status HEAD; git diff-index -p HEAD -- src; git diff-files -p; git diff-files src/main.rs logo.bin; git diff-index --quiet HEAD; echo $?
git diff HEAD:src/main.rs v0.9:src/main.rs; git diff --stat v0.9:docs/guide.md main:docs/manual.md; git -c diff.mnemonicPrefix=true diff HEAD src/new.rs
git diff v0.9 --compact-summary; git diff v0.9 --stat=50,10,3; git diff v0.9 --stat-graph-width=5; git diff v0.9 --dirstat; git diff v0.9 --dirstat=lines,cumulative,0; git diff v0.9 -Xfiles
git diff v0.9 main --inter-hunk-context=9 -U0 src; git diff -D HEAD~1 HEAD; git diff -I needle HEAD~1 HEAD; git log -2 -p --line-prefix='> ' --output-indicator-new='}'
git log --oneline --boundary feature..main; git log --oneline --graph --boundary side..open; git log --oneline --ancestry-path feature~1..main; git log --oneline main^-
git log --oneline --simplify-by-decoration --graph --all; git log --oneline --simplify-merges --parents -- src/main.rs; git log --oneline --author-date-order --all
git log --oneline --source --branches='[fs]*' --tags; git log --oneline --exclude='refs/heads/*' --exclude=refs/stash --all -3; git log --oneline --no-walk=unsorted v0.9 main side
printf 'main\n^feature\n' | git log --oneline --stdin; git log --oneline --decorate --decorate-refs=tags; git log --oneline --decorate --decorate-refs-exclude='remotes/*' -3; git reflog 'HEAD@{3}' -2
git -C src archive HEAD | cksum; git log --diff-merges=first-parent -3 --oneline; git log --full-diff --stat --oneline -- side.txt; git rev-parse '@{push}' 'main@{10.years.ago}' 'HEAD^{/!-needle}'; git show HEAD HEAD -s
git rev-list --objects --all; git rev-list --objects feature..main; git rev-list --format=%s --no-commit-header -2 HEAD; git rev-list --timestamp --oneline -2 HEAD; git rev-list --pretty -1 HEAD
git for-each-ref --format='%(refname:lstrip=-1) %(refname:rstrip=1) %(objectsize) %(*objectname:short=9) %(*subject) %(tag) %(type) %(parent:short) %(numparent) %(tree) %(symref:short) %(creator) %(taggeremail:trim)'
git for-each-ref --format='%(align:20,right)%(refname:short)%(end)|%(if)%(upstream)%(then)%(upstream:trackshort)%(upstream:track,nobracket) %(upstream:remotename) %(push)%(else)none%(end)%(if:equals=tag)%(objecttype)%(then)!%(end)'
for l in shell perl python tcl; do git for-each-ref --$l --format='a=%(contents) %(contents:lines=2)' refs/tags refs/heads/main refs/remotes; done; git for-each-ref --sort=-objectsize; git for-each-ref --format='%(authorx)' none; echo $?
git show-ref --head -d; git show-ref --hash=8 --tags; git show-ref --verify HEAD; git count-objects; git count-objects -vH | grep -v prune; git var GIT_AUTHOR_IDENT
for n in a a/b a/b.lock 'a/*' a//b 'a/b c' a/../b @; do git check-ref-format "$n"; echo $?; done; git check-ref-format --normalize /a//b; git check-ref-format --branch @{-1}
git grep --color -n -C1 'step(2[05]'; git grep --color -c more; git grep --color -l more HEAD; git grep --heading --break -n --column -e more -e staged; git -c grep.lineNumber=true -c grep.patternType=extended grep 'mor(e|x)'
git grep -e step --and --not \( -e 1 -e 2 -e 3 \); git grep --all-match -e clash -e feature; git grep --max-depth 1 -l a; echo clash | git grep -1 -f -; git grep --no-index -c '' -- src
git blame v0.10.. src/main.rs; git blame --first-parent -t --abbrev=10 HEAD src/main.rs; git blame -b -L '/main(20/,/clash/' HEAD -- src/main.rs; echo x | git blame -s --contents - src/feature.rs
git log -L 19,22:src/main.rs; git log --oneline -L 30,31:docs/manual.md; git log -s --format=%s -L '/clash/,+2:src/main.rs'
git rev-parse --symbolic --branches --tags='*9'; git rev-parse --path-format=absolute --git-dir --git-path x; git rev-parse --not main ^side; git rev-parse --default main; git rev-parse --sq-quote "a'b" -c
git rev-parse --show-object-format --show-superproject-working-tree; git rev-parse --abbrev-ref=strict HEAD; git rev-parse --revs-only main src; git rev-parse --no-revs main src; git -C src rev-parse --path-format=relative --show-toplevel
git ls-files -t -c -d -m -o; git ls-files -v; git ls-files -s --abbrev; git ls-files -m -d --deduplicate; git ls-files --format='%(objectmode) %(stage)%x09%(path)'; git ls-files -o -X .gitignore; git ls-files --eol
git ls-tree -r --format='%(objecttype) %(objectsize:padded) %(path)' HEAD; git ls-tree --object-only HEAD; git rev-list --objects -1 HEAD | git cat-file --batch-check='%(objecttype) %(objectsize) %(rest)'
git merge-base --octopus open feature side; git merge-base --independent open feature main side; git merge-base --fork-point main open; git hash-object -t tree /dev/null; echo src/new.rs | git hash-object --stdin-paths
cd "$EXTRAS/people"; git log; git log --no-mailmap -3 --pretty=full topic; git -c log.mailmap=false log --oneline --author=Proper; git log --oneline --author=Proper; git rev-list --author=Proper HEAD
cd "$EXTRAS/people"; git check-mailmap 'x <old@example.test>' '<no@example.test>'; git blame prose.txt; git check-attr -a prose.txt VERSION; git check-attr text who -- prose.txt far
cd "$EXTRAS/people"; git -C .git -c mailmap.blob=HEAD:.mailmap shortlog -se HEAD; git -C lib -c mailmap.file=none log --format='%aN %aE %aL' topic
cd "$EXTRAS/people"; git log --format='%w(30,2,4)%s%n%n%b%w()|%N' topic; git log --format='%w(0,3,1)%B' topic; git log --oneline --notes topic
cd "$EXTRAS/people"; for o in '' :only :unfold :key=fixes,valueonly ':keyonly,separator=%x2C ' :key_value_separator==; do git log --format="[%(trailers$o)]" topic; done
cd "$EXTRAS/people"; git log --pretty=email --no-notes topic; git log --pretty=mboxrd -p -1 topic~2; git log --pretty=email --stat -p -2 topic; git log --pretty=reference --color -2
cd "$EXTRAS/people"; git shortlog -w40,1,3 topic; git shortlog -sc --all; git shortlog --group=author --group=trailer:co-authored-by -ne topic; git shortlog --format='%h %ad' --date=short --group=%cs topic; git log topic | git shortlog; : | git shortlog
cd "$EXTRAS/people"; git format-patch --stdout --no-binary v1.0..topic; git format-patch --stdout -1 -s --rfc -v2 --to=a@example.test --cc=b --cc=c --from topic~2; git format-patch --stdout -k -p -1 --zero-commit --no-signature topic~1
cd "$EXTRAS/people"; git format-patch --stdout --cover-letter --no-binary --start-number 9 --base=v1.0 --in-reply-to=x@y -s v1.0..topic; git format-patch --stdout --ignore-if-in-upstream main..topic; git format-patch --stdout arm/a
cd "$EXTRAS/people"; out=$(mktemp -d); git format-patch --root --no-binary -o "$out/new" topic | sed 's,.*/,,'; cat "$out"/new/*; rm -r "$out"
cd "$EXTRAS/people"; git archive HEAD | cksum; git archive --prefix=p/ v1.0 lib VERSION | cksum; git archive --format=tgz --add-file=prose.txt HEAD | gunzip | cksum; git archive HEAD none; echo $?; git archive -l
cd "$EXTRAS/people"; git diff --word-diff v1.0 topic~2; git diff --color-words v1.0 topic; git diff --word-diff=porcelain v1.0 topic~2; git diff --word-diff-regex=. v1.0 topic~2; git log --graph -p --color --word-diff -1 topic~2
cd "$EXTRAS/people"; git diff --color v1.0 topic; git diff -W -U1 v1.0 topic; git show -W main~1; git show -C --stat --summary -p topic~1; git diff -C -C --name-status topic~2 topic; git diff --binary topic~1 topic
cd "$EXTRAS/people"; git diff --patience v1.0 topic; git diff --histogram v1.0 topic; git grep -n -p eight; git grep -n -W two; git grep -p -B1 -n one; git blame -s -L :sub lib/calc.c; git log --oneline -L :add:lib/calc.c
cd "$EXTRAS/people"; git cherry -v main topic; git log --oneline --cherry-mark --left-right main...topic; git log --oneline --cherry-pick --right-only main...topic; git rev-list --count --cherry main...topic
cd "$EXTRAS/people"; git log --graph --color --oneline --all; git branch -vv --color; git -c versionsort.suffix=-rc tag --sort=-v:refname; git for-each-ref --format='%(worktreepath) %(trailers:key=Signed-off-by)'
cd "$EXTRAS/people"; git blame -s --ignore-rev main~1 lib/calc.c; git -c blame.markIgnoredLines=true blame -s --ignore-rev topic~2 lib/calc.c
cd "$EXTRAS/nest"; git status; git status -s; git status --porcelain; git status --porcelain=v2; git status -s -uno; for w in none untracked dirty all; do git status -s --ignore-submodules=$w; done
cd "$EXTRAS/nest"; git diff; git diff HEAD --stat; git diff --submodule; git diff --name-only --ignore-submodules=none; git diff --quiet edited; echo $?; git describe --always --dirty; git -C clean rev-parse --show-superproject-working-tree; git ls-files --recurse-submodules -- clean
cd "$EXTRAS"; for state in rebasing applying bisecting picking; do git -C $state -c color.ui=always status; done
cd "$EXTRAS"; git diff --no-index left right; echo $?; git diff --no-index --stat --summary left right; git diff --name-status left right; git diff --no-index --name-only -R left right; git diff left/same right; echo $?
cd "$EXTRAS"; git diff --no-index /dev/null left/gone; echo x | git diff --no-index - left/same; git diff --no-index left none; echo $?; cd people; git diff --numstat prose.txt ../left/gone
for d in 'Mon Sep 14 14:26:40 2020 +0200' 'Mon, 14 Sep 2020 14:26:40 UTC' '2020-09-14 14:26:40 -0530' 2020-09-14T14:26:40+02 2020-09-14T14:26:40.5Z '2020.09.14 01:02' '14.09.2020 01:02:03' '09/14/2020 10:00' never; do git rev-parse --since="$d"; done
for d in now 1.day.2.hours.ago '3 weeks' 'two days ago' yesterday 90minutes; do since=$(git rev-parse --since="$d"); echo $((($(date +%s) - ${since#*=}) / 600)); done
git log --color --grep=needle --author=Test -1; git log --no-abbrev -p --raw -1 --oneline; git show -s --format=%ad --date=format:'%z %Z %%Z'; git whatchanged -3
git reflog --all; git log -g --grep-reflog=checkout --oneline -2; git log --oneline --first-parent -m --name-only -3; git log --oneline -Sclash --cc
git diff HEAD:src/main.rs src/main.rs; git log --oneline --find-object=HEAD:src/feature.rs; git diff -O <(printf 'src\n*.md\n') --name-only v0.9; printf 'a.log\0src\0' | git check-ignore -z --stdin -v
git show-branch; git show-branch -a --color; git show-branch --list; git show-branch --more=2 main open; git show-branch --topics --sha1-name --current open; git show-branch main
git log -p | git patch-id; git log -p | git patch-id --stable; git format-patch --stdout -2 feature | git patch-id; git archive HEAD | git get-tar-commit-id; printf ' a  \n\n\n#b' | git stripspace -s
cd "$EXTRAS/people"; git blame -s -C topic lib/inner/copy.c; git blame -p -C -C -M -L1,9 topic -- lib/inner/copy.c; git annotate prose.txt
cd "$EXTRAS"; git -C rebasing branch; git -C bisecting branch -v; git -C loose branch --format='%(refname:short) %(HEAD)'
cd "$EXTRAS/people"; git log -1 latin; git log -1 --format="%s %e" latin; git format-patch --stdout --always -1 latin; git rev-parse --local-env-vars
