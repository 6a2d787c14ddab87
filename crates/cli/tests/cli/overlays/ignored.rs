//! What git ignores stays in the overlay, and out of a review.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

#[test(needs = [EVERY_BACKEND])]
fn ignored_files_are_counted_and_stay_until_named() {
    assert_prints(
        r#"printf '*.pyc\n.venv/\n' > .gitignore; mkdir src; echo 0 > src/a.py
        git init -q; git add .; git commit -qm first
        call 'echo 1 > src/a.py; mkdir -p .venv/bin src/__pycache__; echo v > .venv/bin/v; echo w > .venv/w
            echo c > src/__pycache__/a.pyc'
        changes list; changes diff | grep -c '^diff'; changes diff --ignored | grep -c '^diff'
        changes apply src; changes apply .; show
        call 'cat .venv/bin/v'
        changes apply .venv/bin; changes list --ignored; changes apply --ignored; ls .venv src/*/"#,
        &[
            "M src/a.py",
            "sandbox: left out 3 files that git ignores: .venv, src/__pycache__; to take them, name them or add --ignored",
            "1",
            "4",
            "sandbox: applied: 0 added, 1 modified, 0 deleted",
            "sandbox: left out 1 file that git ignores: src/__pycache__; to take them, name them or add --ignored",
            "sandbox: applied: 0 added, 0 modified, 0 deleted",
            "sandbox: left out 3 files that git ignores: .venv, src/__pycache__; to take them, name them or add --ignored",
            ".gitignore:*.pyc",
            ".gitignore:.venv/",
            "src/a.py:1",
            "v",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "A .venv/w",
            "A src/__pycache__/a.pyc",
            "sandbox: applied: 2 added, 0 modified, 0 deleted",
            ".venv:",
            "bin",
            "w",
            "",
            "src/__pycache__/:",
            "a.pyc",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn real_git_ignores_the_same_files() {
    assert_prints(
        r#"git init -q; mkdir -p sub nested ~/.config/git; (cd nested; git init -q; echo inner > .gitignore)
        echo global > ~/.config/git/ignore; printf 'excluded\n!global2\n' > .git/info/exclude
        echo 'global2' >> ~/.config/git/ignore
        printf '%s\n' '*.log' '!keep.log' /top 'dir/' 'a/**/z' '{x,y}' '[[:digit:]]*' '\#h' 'sp\ ' 'out/*' \
            '!out/in' gone/ '!gone/back' nested/ > .gitignore
        printf '!*.log\n/own\n' > sub/.gitignore; echo 0 > tracked.log; git add -f tracked.log .gitignore
        make='for file in a.log keep.log tracked.log top sub/top sub/b.log sub/own own sub/dir dir/f a/z a/b/c/z \
                x {x,y}z "{x,y}" 1st \#h "sp " sp out/f out/in gone/back global global2 excluded late \
                cache/.gitignore cache/f nested/inner nested/c.log; do
            mkdir -p "$(dirname "$file")"; echo "*" > "$file"
        done; echo late >> .gitignore'
        call "$make"
        changes list | sed -n 's/^[AM] //p' | sort > ~/ours
        eval "$make"
        { git ls-files -com --exclude-standard; git -C nested ls-files -o --exclude-standard | sed 's|^|nested/|'; } |
            grep -v '[a-z]/.gitignore' | sort -u > ~/theirs
        diff ~/ours ~/theirs; wc -l < ~/ours"#,
        &["14"],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn what_an_apply_takes_along_is_never_left_out() {
    assert_prints(
        r#"printf '*.local\nbuild/\n' > .gitignore; mkdir pkg; echo p > pkg/p; echo notes > notes; echo copied > c
        git init -q; git add .; git commit -qm first; echo l > pkg/my.local; echo 0 > a.local; echo 0 > b.local
        touch -d yesterday c notes
        call 'rm -r pkg; mkdir build; mv notes build/; cp c build/c; rm c; echo 1 > a.local; rm b.local'
        changes list; changes apply > /dev/null; show"#,
        &[
            "A build/notes",
            "D c",
            "D notes",
            "D pkg/my.local",
            "D pkg/p",
            "sandbox: left out 3 files that git ignores, 2 of them the host's: a.local, b.local, build; to take them, name them or add --ignored",
            ".gitignore:*.local",
            ".gitignore:build/",
            "a.local:0",
            "b.local:0",
            "build/notes:notes",
        ],
    );
}

#[test(needs = [system("git")])]
fn a_source_file_that_a_command_hid_is_named_among_the_caches() {
    assert_prints_on(
        &["virtual"],
        r#"git init -q; echo '*.o' > .gitignore
        call 'touch {a..h}.o; echo z.py >> .gitignore; echo x > z.py'; changes list"#,
        &[
            "M .gitignore",
            "sandbox: left out 9 files that git ignores: a.o, z.py and 7 more; to take them, name them or add --ignored",
        ],
    );
}

#[test(needs = [system("git")])]
fn only_the_projects_own_repository_ignores_anything() {
    assert_prints_on(
        &["virtual"],
        r#"echo '*.o' > .gitignore; call 'touch a.o'; changes list
        git init -q ~; echo '*' > ~/.gitignore; changes list
        rm ~/.gitignore; changes list | cut -d: -f2,3
        rm .gitignore; echo a.o > ~/rules; git config core.excludesFile ~/rules
        changes list | cut -d: -f2,3"#,
        &[
            "A a.o",
            "A a.o",
            " left out 1 file that git ignores: a.o; to take them, name them or add --ignored",
            " left out 1 file that git ignores: a.o; to take them, name them or add --ignored",
        ],
    );
}

#[test(needs = [system("git")])]
fn discard_drops_ignored_files_and_a_kept_run_keeps_them() {
    assert_prints_on(
        &["virtual"],
        r#"git init -q; echo '*.o' > .gitignore; mkdir d
        call 'touch a.o d/b.o d/c'; changes discard d; changes list --ignored; changes discard; call 'find * -type f'
        sandbox run --workspace .:overlay -c 'echo old > old.o' 2> /dev/null
        sandbox run --workspace .:overlay -c 'echo new > new.o' 2> /dev/null
        sandbox changes apply new.o 2>&1; cat new.o"#,
        &[
            "A a.o",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "new",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn ignored_files_do_not_keep_a_removed_folder_in_conflict() {
    assert_prints(
        r#"git init -q; echo '*.pyc' > .gitignore
        call 'for d in seen unseen; do mkdir -p $d/cache; echo a > $d/a; echo c > $d/cache/a.pyc; done'
        changes apply > /dev/null
        call 'echo b > unseen/b'; rm -r seen unseen; call 'echo b > seen/b'
        refusals; show; call 'cat seen/cache/a.pyc'"#,
        &[
            "unseen: the host has changed it too",
            "unseen/b: it goes together with unseen",
            ".gitignore:*.pyc",
            "seen/b:b",
            "c",
        ],
    );
}

#[test(needs = [system("git")])]
fn a_move_to_an_ignored_name_in_another_overlay_is_listed() {
    assert_prints_on(
        &["virtual"],
        r#"git init -q ~/other; echo out > ~/other/.gitignore; echo notes > notes; touch -d yesterday notes
        call 'mkdir /other/out; mv notes /other/out; echo o > /other/out/o' --mount ~/other:/other:overlay
        changes list | cut -d';' -f1; changes apply > /dev/null; ls ~/other/out"#,
        &[
            "D notes",
            "A ~/other/out/notes",
            "sandbox: left out 1 file that git ignores: ~/other/out",
            "notes",
        ],
    );
}

#[test(needs = [system("git")])]
fn apply_counts_files_and_history_as_the_list_does() {
    assert_prints_on(
        &["virtual"],
        r#"git init -q; echo 0 > a; git add a; git commit -qm first
        call 'echo 1 > a; git commit -qam second'
        history=$(changes list | tail -1); changes apply | sed "s/$history/THE SAME/""#,
        &["sandbox: applied: 0 added, 1 modified, 0 deleted, and THE SAME"],
    );
}
