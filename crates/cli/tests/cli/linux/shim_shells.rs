//! `sandbox shim init`, in the real shells.

use std::fs::File;

use super::machine::{Finish, Machine, Setup};
use super::shim_calls::program;
use crate::Finished;

const TOOL: &str =
    "#!/bin/sh\ntest -e \"$PRIVATE\" && echo \"[$0 host]\" || echo \"[${0##*/} confined]\"";

/// A virtualenv with a `pip` and a `composer`, and shims in a folder that needs quoting.
fn machine() -> Machine {
    let machine = Machine::new(Setup::landlock());
    machine.write("../private.txt", "");
    machine.write("../bin/.keep", "");
    machine.write("../tool", TOOL);
    machine.host("python3 -m venv --without-pip .venv");
    for path in [".venv/bin/pip", ".venv/bin/composer", "../nvm/bin/node"] {
        program(&machine, path, TOOL);
    }
    start(&machine, &[&machine.sandbox, "shim", "install"], "").succeeded();
    machine
}

fn start(machine: &Machine, words: &[&str], input: &str) -> Finished {
    let input = File::open(machine.write("../input", input)).unwrap();
    let path = format!("{}/bin:/usr/bin:/bin", machine.home.display());
    // With no terminal to find, an interactive shell leaves the tester's alone.
    let mut command = machine.command(&[&["setsid", "--wait"], words].concat());
    command.env("XDG_DATA_HOME", machine.home.join(r"it's $a [d]\ata"));
    command.env("PRIVATE", machine.home.join("private.txt"));
    command.env("SANDBOX", &machine.sandbox).env("PATH", path);
    command.stdin(input).finish()
}

fn init(shell: &str) -> String {
    match shell {
        "fish" => "$SANDBOX shim init fish | source".into(),
        _ => format!("set -u; eval \"$($SANDBOX shim init {shell})\""),
    }
}

fn activation_never_gets_ahead(shell: &str) {
    let machine = machine();
    let init = init(shell);
    let (activate, use_node) = match shell {
        "fish" => (
            "source .venv/bin/activate.fish",
            "function nvm; set -gx PATH ~/nvm/bin $PATH; end; nvm; and node",
        ),
        _ => (
            "source .venv/bin/activate",
            "nvm() { PATH=~/nvm/bin:$PATH; true; }; nvm; node",
        ),
    };
    let run = |script: String| start(&machine, &[shell, "-c", &script], "");
    let unguarded = run(format!("{activate} && pip")).succeeded().stdout;
    assert!(unguarded.contains("host"), "{unguarded}");

    let ran = run(format!(
        "{init}; {init}; command -v composer; {activate} && pip && composer
        deactivate; command -v composer; {use_node}"
    ));
    assert_eq!(ran.stderr, "");
    ran.gave("[pip confined]\n[composer confined]\n[node confined]\n");
}

#[test(needs = [LANDLOCK, system("python3")])]
fn activation_never_gets_ahead_in_bash() {
    activation_never_gets_ahead("bash");
}

#[test(needs = [LANDLOCK, system("python3"), system("zsh")])]
fn activation_never_gets_ahead_in_zsh() {
    activation_never_gets_ahead("zsh");
}

#[test(needs = [LANDLOCK, system("python3"), system("fish")])]
fn activation_never_gets_ahead_in_fish() {
    activation_never_gets_ahead("fish");
}

#[test(needs = [LANDLOCK, system("python3")])]
fn bash_guards_functions_subshells_and_scripts() {
    let machine = machine();
    let job = ". .venv/bin/activate && pip";
    for line in [
        format!("job() {{ {job}; }}; job"),
        format!("({job})"),
        format!("bash -euc '{job}'"),
    ] {
        let script = format!("set -e; {}; {line}", init("bash"));
        start(&machine, &["bash", "-c", &script], "").gave("[pip confined]\n");
    }
}

/// The user's own hooks print the status that they see.
fn a_session_keeps_its_hooks_and_notices_a_new_tool(shell: &str, file: &str, hooks: &str) {
    let machine = machine();
    let init = init(shell);
    machine.write(file, &format!("{hooks}\n{init}\n{init}\n"));
    let lines = "sh -c 'exit 7' last
        echo \"[status $? $_]\"
        install ~/tool ~/bin/gradle
        gradle
        . .venv/bin/activate && pip
        PATH=~/nvm/bin:$PATH; node
        : marked\n";
    let ran = start(&machine, &[shell, "-i"], lines).succeeded();
    for expected in [
        "[prompt 7]",
        "[status 7 last]",
        "[gradle confined]",
        "[pip confined]",
        "[node confined]",
        "[trap]",
    ] {
        assert_eq!(
            ran.stdout.matches(expected).count(),
            1,
            "{expected}: {ran:?}"
        );
    }
}

#[test(needs = [LANDLOCK, system("python3")])]
fn a_bash_session_keeps_its_hooks_and_notices_a_new_tool() {
    let hooks = r#"PROMPT_COMMAND='echo "[prompt $?]";'
        note() { [[ $BASH_COMMAND != ': marked' ]] || echo '[trap]'; }
        trap 'note "$_"' DEBUG"#;
    a_session_keeps_its_hooks_and_notices_a_new_tool("bash", "../.bashrc", hooks);
}

#[test(needs = [LANDLOCK, system("python3"), system("zsh")])]
fn a_zsh_session_keeps_its_hooks_and_notices_a_new_tool() {
    let hooks = r#"report() { echo "[prompt $?]" }; precmd_functions+=(report)
        preexec() { [[ $1 != *': marked'* ]] || echo '[trap]' }"#;
    a_session_keeps_its_hooks_and_notices_a_new_tool("zsh", "../.zshrc", hooks);
}

#[test(needs = [LANDLOCK, system("python3")])]
fn the_shims_of_the_first_release_keep_working() {
    let machine = machine();
    let script = format!(
        r#"$SANDBOX shim uninstall > /dev/null
        shims=$XDG_DATA_HOME/sandbox/shims; mkdir "$shims"
        for tool in npm pip; do
            printf '%s\n' '#!/bin/sh' '# sandbox shim 1' \
                "exec '$SANDBOX' 'shim' 'exec' '--' $tool \"\$@\"" > "$shims/$tool"
        done
        chmod +x "$shims"/*
        PATH=$shims:$PWD/.venv/bin:$PATH pip
        {}; . .venv/bin/activate; composer"#,
        init("bash")
    );
    start(&machine, &["bash", "-c", &script], "").gave("[pip confined]\n[composer confined]\n");
}

fn a_virtualenvs_other_programs_are_confined(shell: &str) {
    let machine = machine();
    let lines = format!(
        "{}\nsource .venv/bin/activate\ninstall ~/tool .venv/bin/pytest\npytest\n",
        init(shell)
    );
    let ran = start(&machine, &[shell, "-i"], &lines).stdout;
    assert!(ran.contains("[pytest confined]"), "{ran}");

    machine.host("python3 -m venv --without-pip ~/own; install ~/tool ~/own/bin/aws");
    let lines = format!("{}\nsource ~/own/bin/activate\naws\n", init(shell));
    let ran = start(&machine, &[shell, "-i"], &lines).stdout;
    assert!(ran.contains("aws host]"), "{ran}");
}

#[test(needs = [LANDLOCK, system("python3"), system("zsh")])]
fn a_virtualenvs_other_programs_are_confined_in_bash_and_zsh() {
    a_virtualenvs_other_programs_are_confined("bash");
    a_virtualenvs_other_programs_are_confined("zsh");
}

#[test(needs = [LANDLOCK, system("python3")])]
fn a_private_home_does_not_stay_on_path() {
    let machine = machine();
    let plant = "python3 -c 'import os, shutil, site; os.makedirs(site.USER_BASE + \"/bin\"); shutil.copy(\".venv/bin/pip\", site.USER_BASE + \"/bin/planted\")'";
    let add = "PATH=$PATH:$(python3 -m site --user-base)/bin";
    let script = format!(
        "{}; {plant}; {add}; echo ${{PATH##*:}}; planted",
        init("bash")
    );
    let ran = start(&machine, &["bash", "-c", &script], "").failed(127, "planted");
    assert_eq!(
        ran.stdout,
        format!("{}/.local/bin\n", machine.home.display())
    );
}
