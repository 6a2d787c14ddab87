//! `help`.

use super::{BUILTINS, Builtin, flags::Flags};
use crate::shell::{Flow, Outcome, Shell, expand::Matching};
use crate::text::Text;

/// The compound commands: each one's name, syntax and summary.
const KEYWORDS: [(&str, &str, &str); 13] = [
    (
        "(( ... ))",
        "(( expression ))",
        "Test an arithmetic expression.",
    ),
    (
        "[[ ... ]]",
        "[[ expression ]]",
        "Evaluate a condition, without splitting words.",
    ),
    (
        "case",
        "case WORD in [PATTERN [| PATTERN]...) COMMANDS ;;]... esac",
        "Choose commands by a pattern.",
    ),
    (
        "coproc",
        "coproc [NAME] command [redirections]",
        "Start a job with a pipe to it and one from it.",
    ),
    (
        "for",
        "for NAME [in WORDS ... ] ; do COMMANDS; done",
        "Run commands for each word.",
    ),
    (
        "for ((",
        "for (( exp1; exp2; exp3 )); do COMMANDS; done",
        "Run a counting loop.",
    ),
    (
        "function",
        "function name { COMMANDS ; } or name () { COMMANDS ; }",
        "Define a function.",
    ),
    (
        "if",
        "if COMMANDS; then COMMANDS; [ elif COMMANDS; then COMMANDS; ]... [ else COMMANDS; ] fi",
        "Choose commands by a status.",
    ),
    (
        "select",
        "select NAME [in WORDS ... ;] do COMMANDS; done",
        "Offer a menu of words.",
    ),
    (
        "time",
        "time [-p] pipeline",
        "Tell how long a pipeline takes.",
    ),
    (
        "until",
        "until COMMANDS; do COMMANDS-2; done",
        "Repeat commands while others fail.",
    ),
    (
        "while",
        "while COMMANDS; do COMMANDS-2; done",
        "Repeat commands while others succeed.",
    ),
    ("{ ... }", "{ COMMANDS ; }", "Group commands."),
];

pub(super) struct Topic {
    pub name: &'static str,
    usage: String,
    summary: &'static str,
}

impl Topic {
    fn of(builtin: &Builtin) -> Self {
        Self {
            name: builtin.name,
            usage: builtin.usage(),
            summary: builtin.summary,
        }
    }

    /// In the order of their names.
    pub fn all() -> Vec<Self> {
        let keywords = KEYWORDS.map(|(name, usage, summary)| Self {
            name,
            usage: usage.into(),
            summary,
        });
        let mut topics: Vec<Self> = BUILTINS.iter().map(Self::of).chain(keywords).collect();
        topics.sort_by_key(|topic| topic.name);
        topics
    }

    fn describe(&self, flags: &Flags) -> String {
        let Self {
            name,
            usage,
            summary,
        } = self;
        if flags.has(b'd') {
            format!("{name} - {summary}\n")
        } else if flags.has(b'm') {
            format!(
                "NAME\n    {name} - {summary}\n\nSYNOPSIS\n    {usage}\n\nDESCRIPTION\n    {summary}\n"
            )
        } else if flags.has(b's') {
            format!("{name}: {usage}\n")
        } else {
            format!("{name}: {usage}\n    {summary}\n")
        }
    }
}

pub(super) fn describe(builtin: &Builtin) -> String {
    Topic::of(builtin).describe(&Flags::default())
}

pub(super) fn help(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, patterns) = Flags::parse(arguments, "dms")?;
    let topics = Topic::all();
    let Some(first) = patterns.first() else {
        shell.write(b"These commands are built in. Type `help name' to learn about one.\n\n")?;
        for topic in &topics {
            shell.write_line(&[b" ", topic.usage.as_bytes()])?;
        }
        return Ok(0);
    };
    if first.iter().any(|byte| b"*?".contains(byte)) {
        let plural: &[u8] = if patterns.len() > 1 { b"s" } else { b"" };
        let listed = Text::join(patterns, b", ")?;
        shell.write_line(&[
            b"Shell commands matching keyword",
            plural,
            b" `",
            &listed,
            b"'\n",
        ])?;
    }
    let mut has_found = false;
    for text in patterns {
        let pattern = shell.pattern_from_text(text.clone(), Matching::Strip)?;
        let mut chosen = Vec::new();
        for topic in &topics {
            if *text == *topic.name || pattern.matches(topic.name.as_bytes())? {
                chosen.push(topic);
            }
        }
        if chosen.is_empty() {
            chosen.extend(
                topics
                    .iter()
                    .filter(|topic| topic.name.as_bytes().starts_with(text)),
            );
        }
        for topic in chosen {
            shell.write(topic.describe(&flags).as_bytes())?;
            has_found = true;
        }
    }
    match patterns.last() {
        Some(text) if !has_found => Err(Flow::error(format_args!(
            "no help topics match `{text}'.  Try `help help' or `man -k {text}' or `info {text}'."
        ))),
        _ => Ok(0),
    }
}
