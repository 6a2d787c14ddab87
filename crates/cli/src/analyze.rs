//! `sandbox analyze`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use sandbox::Result;
use sandbox::analysis::{Analysis, Word};
use serde_json::{Value, json};

use crate::report;

#[derive(Args)]
#[command(after_help = "A word that only a run can tell is shown as <unknown: SOURCE>.")]
pub struct Analyze {
    /// The script
    #[arg(
        short = 'c',
        value_name = "SCRIPT",
        allow_hyphen_values = true,
        required_unless_present = "file"
    )]
    script: Option<OsString>,

    /// The host file that holds it, or `-` for standard input
    #[arg(long, value_name = "PATH", conflicts_with = "script")]
    file: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Analyze {
    pub fn execute(self) -> Result<u8> {
        let script = match &self.file {
            Some(path) => crate::run::read_script(path)?,
            None => self.script.unwrap_or_default().into_encoded_bytes(),
        };
        let analysis = Analysis::of(&script)?;
        if self.json {
            report::print_line(as_json(&analysis))?;
        } else {
            report::print(as_lines(&analysis).as_bytes())?;
        }
        Ok(crate::SUCCESS)
    }
}

fn as_lines(analysis: &Analysis) -> String {
    let mut rows = Vec::new();
    for command in &analysis.commands {
        let words: Vec<String> = command.words.iter().map(show).collect();
        rows.push((command.line, "runs", words.join(" ")));
    }
    for write in &analysis.writes {
        rows.push((write.line, "writes", show(&write.path)));
    }
    for unknown in &analysis.unknowns {
        rows.push((unknown.line, "unknown", unknown.what.clone()));
    }
    rows.sort_by_key(|&(line, ..)| line);

    let mut lines = String::new();
    for (line, kind, text) in rows {
        lines += &format!("{line}: {kind:7} {text}\n");
    }
    lines
}

/// No word can pose as two, or as a line of its own.
fn show(word: &Word) -> String {
    match word {
        Word::Known(value) => quote_if_needed(&String::from_utf8_lossy(value)),
        Word::Unknown(source) => {
            format!("<unknown: {}>", visible(&String::from_utf8_lossy(source)))
        }
    }
}

fn quote_if_needed(text: &str) -> String {
    // Bare, these two could pass for a quoted word, or for an unknown one.
    let is_plain = |c: char| c.is_alphanumeric() || c.is_ascii_punctuation() && !"\"<".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.into();
    }
    format!("{text:?}")
}

fn visible(text: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if c.is_ascii_graphic() {
            shown.push(c);
        } else {
            shown.extend(c.escape_debug());
        }
    }
    shown
}

fn as_json(analysis: &Analysis) -> Value {
    let mut commands = Vec::new();
    for command in &analysis.commands {
        let words: Vec<Value> = command.words.iter().map(word_as_json).collect();
        commands.push(json!({"line": command.line, "words": words}));
    }
    let mut writes = Vec::new();
    for write in &analysis.writes {
        writes.push(json!({"line": write.line, "path": word_as_json(&write.path)}));
    }
    let mut unknowns = Vec::new();
    for unknown in &analysis.unknowns {
        unknowns.push(json!({"line": unknown.line, "what": unknown.what}));
    }
    let complete = analysis.is_complete();
    json!({"commands": commands, "writes": writes, "unknowns": unknowns, "complete": complete})
}

fn word_as_json(word: &Word) -> Value {
    match word {
        Word::Known(value) => json!(String::from_utf8_lossy(value)),
        Word::Unknown(source) => json!({"unknown": String::from_utf8_lossy(source)}),
    }
}
