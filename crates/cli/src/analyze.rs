//! `sandbox analyze`

use std::ffi::OsString;
use std::path::PathBuf;

use clap::Args;
use sandbox_core::Result;
use serde_json::json;
use vbash::analysis::{Analysis, Word};

/// List the commands that a script may run and the files that it may write, without running it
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
        crate::print(
            if self.json {
                as_json(&analysis)
            } else {
                as_lines(&analysis)
            }
            .as_bytes(),
        )
        .map(|()| 0)
    }
}

fn as_lines(analysis: &Analysis) -> String {
    let commands = analysis.commands.iter().map(|found| {
        (
            found.line,
            "runs",
            found.words.iter().map(show).collect::<Vec<_>>().join(" "),
        )
    });
    let writes = analysis
        .writes
        .iter()
        .map(|found| (found.line, "writes", show(&found.path)));
    let unknowns = analysis
        .unknowns
        .iter()
        .map(|found| (found.line, "unknown", found.what.clone()));
    let mut rows: Vec<_> = commands.chain(writes).chain(unknowns).collect();
    rows.sort_by_key(|&(line, ..)| line);
    rows.iter()
        .map(|(line, kind, text)| format!("{line}: {kind:7} {text}\n"))
        .collect()
}

/// No word can pose as two, or as a line of its own.
fn show(word: &Word) -> String {
    let (Word::Known(text) | Word::Unknown(text)) = word;
    let text = String::from_utf8_lossy(text);
    match word {
        Word::Known(_)
            if !text.is_empty()
                && text.chars().all(|c| {
                    c.is_alphanumeric() || c.is_ascii_punctuation() && !"\"<".contains(c)
                }) =>
        {
            text.into()
        }
        Word::Known(_) => format!("{text:?}"),
        Word::Unknown(_) => {
            let visible = text.chars().map(|c| {
                if c.is_ascii_graphic() {
                    c.to_string()
                } else {
                    c.escape_debug().to_string()
                }
            });
            format!("<unknown: {}>", visible.collect::<String>())
        }
    }
}

fn as_json(analysis: &Analysis) -> String {
    let word = |word: &Word| match word {
        Word::Known(text) => json!(String::from_utf8_lossy(text)),
        Word::Unknown(text) => json!({"unknown": String::from_utf8_lossy(text)}),
    };
    let commands = analysis
        .commands
        .iter()
        .map(|found| json!({"line": found.line, "words": found.words.iter().map(word).collect::<Vec<_>>()}));
    let writes = analysis
        .writes
        .iter()
        .map(|found| json!({"line": found.line, "path": word(&found.path)}));
    let unknowns = analysis
        .unknowns
        .iter()
        .map(|found| json!({"line": found.line, "what": found.what}));
    let [commands, writes, unknowns]: [Vec<_>; 3] =
        [commands.collect(), writes.collect(), unknowns.collect()];
    format!(
        "{}\n",
        json!({"commands": commands, "writes": writes, "unknowns": unknowns, "complete": analysis.is_complete()})
    )
}
