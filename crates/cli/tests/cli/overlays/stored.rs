//! Each format of overlays that was ever stored opens whole.

use super::assert_prints_on;

/// Git cannot hold a whiteout or an empty folder, and the host's path differs from run to run, so
/// those are made here. The fixtures changed `file` from "old", deleted `gone`, and added `added`.
fn opened(version: u8) -> String {
    let fixture = format!(
        "{}/tests/fixtures/session-v{version}",
        env!("CARGO_MANIFEST_DIR")
    );
    format!(
        r#"umask 022; echo old > file; echo gone > gone
        mkdir ~/session; cp -r '{fixture}'/{{session,changes}} ~/session; layer=~/session/changes/0
        chmod 644 $layer/upper/*; mkdir $layer/work; mknod $layer/upper/gone c 0 0; printf %s "$PWD" > $layer/host
        "#
    )
}

#[test(needs = [system("git")])]
fn every_version_is_applied() {
    for version in [1, 2, 3] {
        assert_prints_on(
            &["virtual"],
            &format!(
                "{} call 'echo more >> file'; refusals; show",
                opened(version)
            ),
            &["added:added", "file:more", "file:new"],
        );
    }
}

#[test(needs = [system("git")])]
fn every_version_knows_what_the_sandbox_saw() {
    for version in [1, 2, 3] {
        assert_prints_on(
            &["virtual"],
            &format!("{} echo own > gone; refusals; show", opened(version)),
            &[
                "gone: the host has changed it too",
                "added:added",
                "file:new",
                "gone:own",
            ],
        );
    }
}

#[test(needs = [system("git")])]
fn the_changes_of_a_call_that_was_killed_under_version_1_are_applied() {
    assert_prints_on(
        &["virtual"],
        &format!(
            "{} rm $layer/baseline; touch $layer/started; refusals; show",
            opened(1)
        ),
        &["added:added", "file:new"],
    );
}

#[test(needs = [system("git")])]
fn a_later_version_is_refused() {
    assert_prints_on(
        &["virtual"],
        &format!(
            "{} echo sandbox changes 4 > ~/session/changes/version; changes apply; ls",
            opened(3)
        ),
        &[
            r#"sandbox: the changes in ~/session/changes have the format "sandbox changes 4", and this release reads "sandbox changes 3" and earlier"#,
            "status 125",
            "file",
            "gone",
        ],
    );
}
