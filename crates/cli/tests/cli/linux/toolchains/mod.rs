//! What each language's tools need, and the changes of theirs that cannot reach the user.

mod java;
mod no_effect;
mod node;
mod python;

use std::path::Path;
use std::process::Command;

use harness::needs::Need;

use super::machine::{Finish, Machine, SYSTEM_BWRAP, search_path, text};

const TOOLS: Need = Need::Probe {
    what: "pnpm, Yarn and uv, from `scripts/setup --tests`",
    script: "test -e ../../target/tools/installed",
};

/// Puts the package managers that the system lacks on `PATH`.
fn with_tools(mut command: Command) -> Command {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/tools/bin");
    let tools = tools.canonicalize().unwrap();
    command.env("PATH", format!("{}:{}", text(&tools), search_path()));
    command.env("npm_config_update_notifier", "false");
    command
}

fn trust_roots_that_link_out_of_etc_can_be_read(machine: &Machine) {
    let roots = machine.write("../../roots/ca-bundle.pem", "roots\n");
    let folder = text(roots.parent().unwrap());
    #[rustfmt::skip]
    let like_opensuse = [
        "bwrap", "--dev-bind", "/", "/",
        "--tmpfs", "/var/lib", "--ro-bind", folder, "/var/lib/ca-certificates",
        "--tmpfs", "/etc/ssl", "--symlink", "/var/lib/ca-certificates/ca-bundle.pem", "/etc/ssl/ca-bundle.pem",
    ];
    let words = [&machine.run_words()[..], &["cat", "/etc/ssl/ca-bundle.pem"]].concat();
    machine
        .command_within(&like_opensuse, &words)
        .finish()
        .gave("roots\n");
}
on!(trust_roots_that_link_out_of_etc_can_be_read: landlock, fallback, bwrap; needs = [SYSTEM_BWRAP]);
