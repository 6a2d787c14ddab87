//! The options that choose how a commit is shown.

use super::Layout;
use super::color::When;
use super::mail::Mail;
use crate::prelude::*;

#[derive(Clone, Default)]
pub struct Style {
    pub layout: Option<Layout>,
    pub date: Option<Vec<u8>>,
    pub abbreviates: Option<bool>,
    pub abbrev: Option<usize>,
    pub color: Option<When>,
    pub uses_mailmap: Option<bool>,
    pub shows_parents: bool,
    pub marks_sides: bool,
    pub marks_equivalents: bool,
    pub mail: Mail,
    /// `short`, `full` or `no`.
    pub decoration: Option<Vec<u8>>,
    /// The patterns of the references that decorate, and of those that do not.
    pub decorating: [Vec<Vec<u8>>; 2],
    pub shows_notes: Option<bool>,
    pub(super) notes: Vec<Vec<u8>>,
    pub(super) shows_source: bool,
    pub(super) checks_signatures: bool,
    pub(super) tab_width: Option<usize>,
}

pub trait HasStyle: Sized + 'static {
    fn style(&mut self) -> &mut Style;

    const STYLE_OPTIONS: OptTable<Self> = opt_table![
        Opt::optional(
            "--pretty --format",
            "FORMAT",
            "oneline, short, medium, full, fuller, raw, reference, email, mboxrd, an alias or a template",
            |s, name| {
                set(
                    &mut s.style().layout,
                    Layout::named(name.unwrap_or(b"medium"))?,
                )
            },
        ),
        Opt::flag("--oneline", "a short id and the subject", |s| {
            s.style().layout = Some(Layout::OneLine);
            s.style().abbreviates = Some(true);
        }),
        Opt::flag("--abbrev-commit", "shorten commit ids", |s| {
            s.style().abbreviates = Some(true)
        }),
        Opt::flag("--no-abbrev-commit", "do not", |s| {
            s.style().abbreviates = Some(false)
        }),
        Opt::value(
            "--date",
            "STYLE",
            "default, iso, iso-strict, rfc, short, raw, unix, relative, human, format:...",
            |s, style| set(&mut s.style().date, style),
        ),
        Opt::flag("--relative-date", "the same as --date=relative", |s| {
            s.style().date = Some(b"relative".into())
        }),
        Opt::flag("--parents", "show the ids of the parents", |s| {
            s.style().shows_parents = true
        }),
        Opt::optional(
            "--decorate",
            "short|full",
            "show the names that point at each commit",
            |s, form| match form.unwrap_or(b"short") {
                form @ (b"short" | b"full" | b"no" | b"auto") => {
                    set(&mut s.style().decoration, form)
                }
                form => Err(fatal!("invalid --decorate option: {}", form.as_bstr())),
            },
        ),
        Opt::flag("--no-decorate", "do not", |s| {
            s.style().decoration = Some(b"no".into())
        }),
        Opt::value(
            "--decorate-refs",
            "PATTERN",
            "show only these names",
            |s, pattern| push(&mut s.style().decorating[0], pattern),
        ),
        Opt::value(
            "--decorate-refs-exclude",
            "PATTERN",
            "leave these out",
            |s, pattern| push(&mut s.style().decorating[1], pattern),
        ),
        Opt::flag(
            "--source",
            "show the name by which each commit was reached",
            |s| s.style().shows_source = true,
        ),
        Opt::flag(
            "--mailmap --use-mailmap",
            "show people's proper names",
            |s| s.style().uses_mailmap = Some(true),
        ),
        Opt::flag(
            "--no-mailmap --no-use-mailmap",
            "show them as they are stored",
            |s| s.style().uses_mailmap = Some(false),
        ),
        Opt::optional(
            "--notes --show-notes",
            "REF",
            "show the usual notes, or those of REF",
            |s, name| {
                s.style().shows_notes = Some(true);
                push(&mut s.style().notes, name.unwrap_or_default())
            },
        ),
        Opt::flag("--no-notes", "leave out notes", |s| {
            s.style().shows_notes = Some(false);
            s.style().notes.clear();
        }),
        Opt::optional(
            "--expand-tabs",
            "N",
            "set a tab stop every N columns of a message",
            |s, columns| {
                set(
                    &mut s.style().tab_width,
                    columns.map_or(Ok(8), count)?.min(super::MAX_COLUMN),
                )
            },
        ),
        Opt::flag("--no-expand-tabs", "leave tabs alone", |s| {
            s.style().tab_width = Some(0)
        }),
        Opt::value(
            "--encoding",
            "NAME",
            "only UTF-8 is supported",
            |_, name| match &name.to_ascii_lowercase()[..] {
                b"utf-8" | b"utf8" => Ok(()),
                _ => Err(fatal!("the encoding {} is not supported", name.as_bstr())),
            },
        ),
        Opt::flag(
            "--show-signature",
            "fail at a signed commit, since none can be checked",
            |s| s.style().checks_signatures = true,
        ),
        Opt::flag("--no-show-signature", "", |s| {
            s.style().checks_signatures = false
        }),
    ];
}

impl Style {
    /// Fills in what the settings say for `log` and `show`. Commands for scripts ignore them.
    pub fn configure(&mut self, repo: &Repo) -> Result<()> {
        let config = &repo.config;
        let text = |key: &str| config.get(key).map(<[u8]>::to_vec);
        self.date = self.date.take().or_else(|| text("log.date"));
        self.abbreviates = self.abbreviates.or(config.flag("log.abbrevcommit")?);
        self.uses_mailmap = self
            .uses_mailmap
            .or(config.flag("log.mailmap")?)
            .or(Some(true));
        self.shows_notes.get_or_insert(self.layout.is_none());
        if self.layout != Some(Layout::Raw) {
            self.decoration = self.decoration.take().or_else(|| text("log.decorate"));
        }
        if self.decorating[0].is_empty() {
            self.decorating[1].extend(config.all("log.excludedecoration").map(<[u8]>::to_vec));
        }
        if self.layout.is_none() {
            self.layout = config.get("format.pretty").map(Layout::named).transpose()?;
        }
        Ok(())
    }
}
