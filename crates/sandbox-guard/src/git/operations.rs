//! The files of an unfinished rebase, `am`, cherry-pick or bisection, some of which can name a program.

use std::path::Path;

use bstr::ByteSlice;

/// The folders in a git folder that each hold an unfinished operation.
pub const OPERATION_FOLDERS: [&str; 3] = ["rebase-apply", "rebase-merge", "sequencer"];

/// The files in those that hold options, which can name a program, a key or another place.
pub(super) const OPTION_FILES: [&str; 6] = [
    "rebase-apply/apply-opt",
    "rebase-apply/gpg_sign_opt",
    "rebase-apply/strategy",
    "rebase-merge/gpg_sign_opt",
    "rebase-merge/strategy",
    "sequencer/opts",
];

const BUILT_IN_STRATEGIES: [&str; 6] =
    ["octopus", "ort", "ours", "recursive", "resolve", "subtree"];

/// The options of `git apply` that stay within the work tree.
const PLAIN_APPLY_OPTIONS: [&str; 9] = [
    "-p",
    "-C",
    "--directory=",
    "--exclude=",
    "--ignore-space-change",
    "--ignore-whitespace",
    "--include=",
    "--reject",
    "--whitespace=",
];

/// Whether a file at `within` a git folder makes git run nothing that its `old` content did not.
pub fn is_harmless_state(within: &Path, old: &[u8], new: &[u8]) -> bool {
    let names: Option<Vec<&str>> = within.iter().map(|name| name.to_str()).collect();
    match names.as_deref().unwrap_or_default() {
        ["rebase-merge", "git-rebase-todo"] | ["sequencer", "todo"] => {
            let mut commands = new.lines().filter(|line| is_exec(line));
            commands.all(|command| old.lines().any(|known| known == command))
        }
        ["rebase-apply" | "rebase-merge", "strategy"] => new == old || is_built_in_strategy(new),
        // The user's key would sign what a command has prepared.
        ["rebase-apply" | "rebase-merge", "gpg_sign_opt"] => new == old,
        ["sequencer", "opts"] => new == old || new.lines().all(is_plain_pick_option),
        ["rebase-apply", "apply-opt"] => quoted_words(new).is_some_and(|words| {
            let is_plain = |word: &&[u8]| {
                let mut options = PLAIN_APPLY_OPTIONS.iter();
                options.any(|option| word.starts_with_str(option))
            };
            words.iter().all(is_plain)
        }),
        // Older versions of git give this file to a shell.
        ["BISECT_NAMES"] => quoted_words(new).is_some(),
        // Another spelling may be one of the names above to the file system.
        [folder, name] if OPERATION_FOLDERS.contains(folder) => {
            let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
            name.bytes().all(is_plain)
        }
        _ => false,
    }
}

pub(super) fn is_exec(line: &[u8]) -> bool {
    matches!(
        line.fields_with(|letter| letter.is_ascii_whitespace())
            .next(),
        Some(b"exec" | b"x")
    )
}

fn is_built_in_strategy(name: &[u8]) -> bool {
    BUILT_IN_STRATEGIES
        .iter()
        .any(|built_in| name.trim_ascii() == built_in.as_bytes())
}

fn is_plain_pick_option(line: &[u8]) -> bool {
    let Some((key, value)) = line.trim_ascii().split_once_str(" = ") else {
        return line == b"[options]";
    };
    let is_word = |text: &[u8]| {
        text.iter()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'='))
    };
    match key {
        b"gpg-sign" => false,
        b"strategy" => is_built_in_strategy(value),
        _ => is_word(key) && !key.contains(&b'=') && is_word(value),
    }
}

/// The words of a text that holds only blanks and words in single quotes. A word is cut off at the
/// first `'` or `!` in it, which git writes between two quoted parts.
fn quoted_words(text: &[u8]) -> Option<Vec<&[u8]>> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii();
    while !rest.is_empty() {
        let (word, mut after) = rest.strip_prefix(b"'")?.split_once_str("'")?;
        words.push(word);
        while let [b'\\', b'\'' | b'!', b'\'', more @ ..] = after {
            after = more.split_once_str("'")?.1;
        }
        rest = after.trim_ascii_start();
    }
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_harmless(within: &str, old: &str, new: &str) -> bool {
        is_harmless_state(Path::new(within), old.as_bytes(), new.as_bytes())
    }

    #[test]
    fn a_list_keeps_only_the_commands_that_it_had() {
        let list = "rebase-merge/git-rebase-todo";
        assert!(is_harmless(list, "", "pick 1234 x\n# exec make\n"));
        assert!(is_harmless(list, "pick 1\nexec make\n", "exec make\n"));
        assert!(!is_harmless(list, "exec make\n", "exec make all\n"));
        assert!(!is_harmless(list, "", " x\tmake\n"));
        assert!(!is_harmless("rebase-merge/Git-Rebase-Todo", "", "x make\n"));
    }

    #[test]
    fn options_name_no_program_and_no_other_place() {
        for (within, plain, other) in [
            ("rebase-merge/strategy", "ort\n", "x/y\n"),
            (
                "sequencer/opts",
                "[options]\n\tsignoff = true\n",
                "[options]\n\tstrategy = x\n",
            ),
            ("sequencer/opts", "", "[options] strategy = x\n"),
            ("sequencer/opts", "", "[options]\n\tgpg-sign = key\n"),
            ("rebase-merge/gpg_sign_opt", "", "-S\n"),
            ("BISECT_NAMES", r" ':'\!'it'\''s'", r" 'a'\''; make"),
            ("rebase-apply/apply-opt", " '-p2'\n", " '--unsafe-paths'\n"),
            ("BISECT_NAMES", " '--' 'a b'\n", "; make\n"),
        ] {
            assert!(is_harmless(within, "", plain), "{within}");
            assert!(!is_harmless(within, "", other), "{within}");
        }
    }
}
