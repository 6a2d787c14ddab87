//! The options and settings of `git format-patch`.

use super::STAT_WIDTH;
use crate::diff::{DiffOptions, HasDiff};
use crate::prelude::*;
use crate::pretty::color::When;
use crate::revision::{HasWalk, WalkOptions};

#[derive(Default)]
pub struct Settings {
    pub walk: WalkOptions,
    pub diff: DiffOptions,
    pub is_to_stdout: bool,
    pub output: Option<Vec<u8>>,
    pub folder: Option<Vec<u8>>,
    pub is_quiet: bool,
    pub starts_at_root: bool,
    pub skips_applied: bool,
    pub keeps_empty: bool,
    pub is_numbered: Option<bool>,
    pub first_number: Option<usize>,
    pub has_bare_numbers: bool,
    pub suffix: Option<Vec<u8>>,
    pub longest_name: Option<usize>,
    pub keeps_subject: bool,
    pub subject_prefix: Option<Vec<u8>>,
    pub version: Option<Vec<u8>>,
    pub has_cover_letter: Option<bool>,
    pub signs_off: bool,
    pub signature: Option<Vec<u8>>,
    pub has_zero_ids: bool,
    pub quotes_from_lines: bool,
    /// `Some(None)` is the committer.
    pub sender: Option<Option<Vec<u8>>>,
    pub in_reply_to: Option<Vec<u8>>,
    pub headers: Vec<Vec<u8>>,
    /// `To` and `Cc`.
    pub recipients: [Vec<Vec<u8>>; 2],
    pub base: Option<Vec<u8>>,
    has_no_stat: bool,
    has_no_binary: bool,
}

option_groups!(Settings: walk, diff);

pub const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--stdout", "print the mails", |s| s.is_to_stdout = true),
    Opt::value(
        "-o --output-directory",
        "DIR",
        "put the files in DIR",
        |s, folder| set(&mut s.folder, folder),
    ),
    Opt::value("--output", "FILE", "put all mails in FILE", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::flag("-q --quiet", "do not list the files", |s| s.is_quiet = true),
    Opt::flag(
        "--root",
        "take all commits up to the one that is named",
        |s| s.starts_at_root = true,
    ),
    Opt::flag(
        "--ignore-if-in-upstream",
        "leave out changes that SINCE has too",
        |s| s.skips_applied = true,
    ),
    Opt::flag("--always", "write empty commits too", |s| {
        s.keeps_empty = true
    }),
    Opt::flag("-n --numbered", "number even a single mail", |s| {
        s.is_numbered = Some(true)
    }),
    Opt::flag("-N --no-numbered", "number none", |s| {
        s.is_numbered = Some(false)
    }),
    Opt::value("--start-number", "N", "count from N", |s, first| {
        set(&mut s.first_number, count(first)?)
    }),
    Opt::flag(
        "--numbered-files",
        "name the files by their numbers alone",
        |s| s.has_bare_numbers = true,
    ),
    Opt::value(
        "--suffix",
        "TEXT",
        "end their names in TEXT",
        |s, suffix| set(&mut s.suffix, suffix),
    ),
    Opt::value("--filename-max-length", "N", "", |s, most| {
        set(&mut s.longest_name, count(most)?)
    }),
    Opt::flag("-k --keep-subject", "add nothing to the subject", |s| {
        s.keeps_subject = true
    }),
    Opt::value(
        "--subject-prefix",
        "TEXT",
        "use TEXT for PATCH",
        |s, text| set(&mut s.subject_prefix, text),
    ),
    Opt::flag("--rfc", "use RFC PATCH", |s| {
        s.subject_prefix = Some(b"RFC PATCH".into())
    }),
    Opt::value(
        "-v --reroll-count",
        "N",
        "mark the series as version N",
        |s, version| set(&mut s.version, version),
    ),
    Opt::flag(
        "--cover-letter",
        "start with a mail that sums up the series",
        |s| s.has_cover_letter = Some(true),
    ),
    Opt::flag("--no-cover-letter", "", |s| {
        s.has_cover_letter = Some(false)
    }),
    Opt::flag("-s --signoff", "add Signed-off-by", |s| s.signs_off = true),
    Opt::value("--signature", "TEXT", "end each mail in TEXT", |s, text| {
        set(&mut s.signature, text)
    }),
    Opt::flag("--no-signature", "or in nothing", |s| {
        s.signature = Some(Vec::new())
    }),
    Opt::flag("--zero-commit", "leave out the commits' ids", |s| {
        s.has_zero_ids = true
    }),
    Opt::value("--pretty --format", "email|mboxrd", "", |s, name| {
        s.quotes_from_lines = choose("--pretty", name, &[("email", false), ("mboxrd", true)])?;
        Ok(())
    }),
    Opt::optional(
        "--from",
        "PERSON",
        "send as PERSON, and name the author in the body",
        |s, person| set(&mut s.sender, person.map(<[u8]>::to_vec)),
    ),
    Opt::value("--in-reply-to", "ID", "answer that mail", |s, id| {
        set(&mut s.in_reply_to, id)
    }),
    Opt::value("--to", "ADDRESS", "add a recipient", |s, address| {
        push(&mut s.recipients[0], address)
    }),
    Opt::value("--cc", "ADDRESS", "add one of a copy", |s, address| {
        push(&mut s.recipients[1], address)
    }),
    Opt::value("--add-header", "LINE", "add a header", |s, line| {
        push(&mut s.headers, line)
    }),
    Opt::value(
        "--base",
        "COMMIT",
        "name the commit that the series applies to",
        |s, name| set(&mut s.base, name),
    ),
    Opt::flag("-p --no-stat", "leave out the bar chart", |s| {
        s.has_no_stat = true
    }),
    Opt::flag("--no-binary", "only say that binary files differ", |s| {
        s.has_no_binary = true
    }),
    Opt::flag(
        "--no-thread --no-attach --no-notes --no-base --progress --no-progress",
        "",
        |_| {},
    ),
    Opt::unsupported(
        "--thread --attach --inline --notes --interdiff --range-diff",
        "it is not implemented",
    ),
];

impl Settings {
    /// Fills in the `format.*` settings, and what follows from the options together.
    pub fn configure(&mut self, repo: &Repo) -> Result<()> {
        let config = &repo.config;
        for name in [
            "thread",
            "attach",
            "notes",
            "from",
            "useAutoBase",
            "signatureFile",
        ] {
            if config.is_on(&format!("format.{name}").to_lowercase()) {
                return Err(fatal!(
                    "the setting format.{name} is not supported; turn it off with git -c format.{name}=false"
                ));
            }
        }
        let formats = &mut self.diff.formats;
        if formats.names || formats.name_status || formats.check {
            return Err(fatal!(
                "--name-only, --name-status and --check do not make sense"
            ));
        }
        if self.keeps_subject && (self.is_numbered == Some(true) || self.subject_prefix.is_some()) {
            return Err(fatal!(
                "options '-n' and '--subject-prefix' cannot be used together with '-k'"
            ));
        }
        if [
            self.is_to_stdout,
            self.output.is_some(),
            self.folder.is_some(),
        ]
        .iter()
        .filter(|is_given| **is_given)
        .count()
            > 1
        {
            return Err(fatal!(
                "options '--stdout', '--output', and '--output-directory' cannot be used together"
            ));
        }
        formats.patch = false;
        if !self.has_no_stat && formats.is_unset() {
            formats.stat = true;
            formats.summary = true;
        }
        self.diff.show_patch();
        self.diff.stat_limits[0].get_or_insert(STAT_WIDTH);
        self.diff.encodes_binary = !self.has_no_binary;
        self.diff.color.get_or_insert(When::Never);
        self.diff.lists_submodule_commits = Some(false);
        let texts = [
            (&mut self.folder, "format.outputdirectory"),
            (&mut self.suffix, "format.suffix"),
            (&mut self.subject_prefix, "format.subjectprefix"),
            (&mut self.signature, "format.signature"),
        ];
        for (slot, key) in texts.into_iter().filter(|(slot, _)| slot.is_none()) {
            *slot = config.get(key).map(<[u8]>::to_vec);
        }
        if self.longest_name.is_none() {
            let configured = config.get("format.filenamemaxlength");
            self.longest_name = configured.map(count).transpose()?;
        }
        let [to, cc] = &mut self.recipients;
        for (list, key) in [
            (&mut self.headers, "format.headers"),
            (to, "format.to"),
            (cc, "format.cc"),
        ] {
            list.splice(..0, config.all(key).map(<[u8]>::to_vec));
        }
        let unless_auto = |key: &str| {
            if config.get(key) == Some(b"auto") {
                Ok(None)
            } else {
                config.flag(key)
            }
        };
        self.is_numbered = self.is_numbered.or(unless_auto("format.numbered")?);
        self.has_cover_letter = self.has_cover_letter.or(unless_auto("format.coverletter")?);
        self.signs_off |= config.is_on("format.signoff");
        Ok(())
    }
}
