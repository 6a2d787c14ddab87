//! Lets real git commit in an overlay without the user's key, and without anyone at an editor.
//!
//! A repository's config wins over the sandbox's settings, so this takes variables.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

use sandbox_guard::git::{Prompts, SIGNING_KEYS};

use super::settings::{Settings, Surroundings};
use crate::environment::Variables;
use crate::quote;

/// What git runs if nothing is set. It names none on a dumb terminal.
const DEFAULT_EDITORS: [&[u8]; 3] = [b"", b"vi", b"editor"];

/// The variables that go on top of the sandbox's.
pub(super) fn variables(
    settings: &Settings,
    surroundings: &Surroundings<'_>,
) -> io::Result<Variables> {
    let mut added = Variables::new();
    let policy = surroundings.guards.policy();
    if !policy.has_overlay() {
        return Ok(added);
    }
    let prompts = Prompts::read(surroundings.guards);
    if prompts.signs {
        // `git -c` adds to this variable, and so can still ask for a signature.
        let mut words = SIGNING_KEYS
            .map(|key| format!("'{key}=false'").into_bytes())
            .to_vec();
        let earlier = surroundings.variable("GIT_CONFIG_PARAMETERS");
        words.extend(earlier.filter(|earlier| !earlier.is_empty()).map(Vec::from));
        added.insert("GIT_CONFIG_PARAMETERS".into(), words.join(&b' '));
    }
    if !policy.env.set.contains_key("GIT_EDITOR") {
        let script = settings.create("editor.sh", &editor_script(&prompts, surroundings))?;
        let command = [b"sh ", &quote(script.as_os_str())[..]].concat();
        added.insert("GIT_EDITOR".into(), command);
    }
    Ok(added)
}

fn editor_script(prompts: &Prompts, surroundings: &Surroundings<'_>) -> Vec<u8> {
    let word = |text: &[u8]| quote(OsStr::from_bytes(text));
    let mut editors = DEFAULT_EDITORS.map(word).to_vec();
    editors.extend(prompts.editors.iter().map(|editor| word(editor)));
    for name in ["VISUAL", "EDITOR"] {
        // One that the policy sets is meant for the sandbox.
        if !surroundings.guards.policy().env.set.contains_key(name) {
            editors.extend(surroundings.variable(name).map(word));
        }
    }
    let own = surroundings.variable("GIT_EDITOR").unwrap_or_default();
    let lines: [&[u8]; 6] = [
        b"own=",
        &word(own),
        b"\nis_users() { case $1 in ",
        &editors.join(&b'|'),
        b") ;; *) false ;; esac; }\n",
        include_bytes!("editor.sh"),
    ];
    lines.concat()
}
