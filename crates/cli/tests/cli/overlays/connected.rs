//! Reviews and other calls while an agent has the session open.

use super::{EVERY_BACKEND, assert_prints, assert_prints_on};

/// `connect` starts a server. `agent` runs a script through it, and `tool` any tool. `await` waits
/// until a command succeeds.
pub(super) const AGENT: &str = r#"
    connect() {
        mkfifo ~/requests ~/replies
        sandbox mcp --backend "$BACKEND" --workspace .:overlay --session ~/session "$@" < ~/requests > ~/replies &
        server=$!; exec 7> ~/requests 8< ~/replies
        echo '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18",' \
            '"capabilities":{},"clientInfo":{"name":"test","version":"1"}}}' >&7
        read -r reply <&8; echo '{"jsonrpc":"2.0","method":"notifications/initialized"}' >&7
    }
    disconnect() { exec 7>&-; wait $server; exec 8<&-; rm ~/requests ~/replies; }
    json() { sandbox run -- jq "$@"; }
    ask() {
        echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"'$1'","arguments":'"$2"'}}' >&7
        read -r reply <&8; json -j "$3" <<< "$reply"
    }
    tool() { ask "$1" "$2" '.result.content[0].text'; }
    agent() { ask bash "$(json -cn --arg it "$1" '{command: $it}')" '.result.structuredContent | .stdout + .stderr'; }
    await() { for _ in {1..1200}; do eval "$1" && return; sleep 0.05; done; echo "never: $1"; }
"#;

#[test(needs = [EVERY_BACKEND])]
fn the_agent_carries_on_after_a_review_and_anothers_call() {
    let script = r#"echo 0 > a; connect
        agent 'echo 1 > a; mine=1'; changes list; changes apply; echo host >> a
        call 'echo $mine; theirs=2; echo b > b'
        agent 'echo $mine $theirs; cat b; echo 2 >> a'; changes discard b; changes apply
        agent 'cat *'; disconnect"#;
    assert_prints(
        &[AGENT, script].concat(),
        &[
            "M a",
            "sandbox: applied: 0 added, 1 modified, 0 deleted",
            "1",
            "1 2",
            "b",
            "sandbox: applied: 0 added, 1 modified, 0 deleted",
            "1",
            "host",
            "2",
        ],
    );
}

#[test(needs = [EVERY_BACKEND])]
fn a_wait_for_a_call_is_announced_and_can_be_interrupted() {
    let script = r#"meanwhile 'echo 1 > a; x=kept; pause; echo 2 > a' '
            changes list
            changes apply > ~/applied 3<&- 4>&- &
            call "echo \$x" > ~/second 2>&1 3<&- 4>&- &
            env --default-signal=INT "$SANDBOX" run --session ~/session -c "echo ran" > ~/third 2>&1 &
            await "[[ -s ~/applied && -s ~/second && -s ~/third ]]"
            kill -INT $!; wait $!; echo "status $?"; ls'
        await '[[ $(cat ~/applied ~/second | wc -l) == 4 ]]'; cat ~/applied ~/second ~/third a"#;
    assert_prints(
        &[AGENT, script].concat(),
        &[
            "A a",
            "status 130",
            "sandbox: waiting for a call in this session to end",
            "sandbox: applied: 1 added, 0 modified, 0 deleted",
            "sandbox: warning: waiting for a call in the session ~/session to end",
            "kept",
            "sandbox: warning: waiting for a call in the session ~/session to end",
            "2",
        ],
    );
}

#[test]
fn anothers_wider_grant_does_not_cover_the_agents_later_changes() {
    let script = r#"connect; agent :; call : --allow-write .envrc; agent 'echo x > .envrc' > /dev/null
        agent 'echo x > f'; grep -c envrc ~/session/changes/0/guards; disconnect
        changes discard; call : --allow-write .envrc; grep -c envrc ~/session/changes/0/guards"#;
    assert_prints_on(&["virtual"], &[AGENT, script].concat(), &["0", "1"]);
}

#[test(needs = [system("git")])]
fn the_model_sees_commits_and_a_count_of_ignored_files() {
    let script = r#"git init -q; echo '*.o' > .git/info/exclude; connect
        agent 'echo 1 > a; echo 2 > a.o; git add a; git commit -qm one'
        tool changes '{}' | grep -oE '^\+.$|^branch main|one$|^left out.*'
        tool changes '{"ignored": true}' | grep -E '^\+.$'; disconnect"#;
    assert_prints_on(
        &["virtual"],
        &[AGENT, script].concat(),
        &[
            "+1",
            "branch main",
            "one",
            "left out 1 file that git ignores: a.o",
            "+1",
            "+2",
        ],
    );
}
