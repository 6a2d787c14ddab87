//! The built-in layouts of a commit, and the options that choose among them.

use std::cell::OnceCell;

use super::decorations::Decorations;
use super::{Mailmap, date, width};
use crate::object::{Signature, Time, first_paragraph, split_message};
use crate::prelude::*;
use crate::refs::LogEntry;
use crate::revision::Step;

#[derive(Clone, Default, PartialEq)]
pub enum Layout {
    OneLine,
    Short,
    #[default]
    Medium,
    Full,
    Fuller,
    Raw,
    /// A newline goes after each commit, or else between them.
    Custom {
        template: Vec<u8>,
        is_terminated: bool,
    },
}

#[derive(Clone, Default)]
pub struct Style {
    pub layout: Option<Layout>,
    pub date: Option<Vec<u8>>,
    pub abbreviates: bool,
    pub abbrev: Option<usize>,
    pub shows_parents: bool,
    pub marks_sides: bool,
    /// `short`, `full` or `no`.
    decoration: Option<Vec<u8>>,
    hides_notes: bool,
}

pub trait HasStyle: Sized + 'static {
    fn style(&mut self) -> &mut Style;

    const STYLE_OPTIONS: &'static [Opt<Self>] = &[
        Opt::optional(
            "--pretty --format",
            "FORMAT",
            "oneline, short, medium, full, fuller, raw, reference or a template",
            |s, name| {
                if name == Some(b"reference") {
                    s.style().date.get_or_insert(b"short".into());
                }
                set(
                    &mut s.style().layout,
                    Layout::named(name.unwrap_or(b"medium"))?,
                )
            },
        ),
        Opt::flag("--oneline", "a short id and the subject", |s| {
            (s.style().layout, s.style().abbreviates) = (Some(Layout::OneLine), true)
        }),
        Opt::flag("--abbrev-commit", "shorten commit ids", |s| {
            s.style().abbreviates = true
        }),
        Opt::flag("--no-abbrev-commit", "do not", |s| {
            s.style().abbreviates = false
        }),
        Opt::value(
            "--date",
            "STYLE",
            "default, iso, iso-strict, rfc, short, raw, unix, relative, format:...",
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
        Opt::flag("--no-notes", "leave out notes", |s| {
            s.style().hides_notes = true
        }),
        Opt::flag("--no-show-signature", "", |_| {}),
    ];
}

impl Layout {
    pub fn named(name: &[u8]) -> Result<Self> {
        let custom = |template: &[u8], is_terminated| Self::Custom {
            template: template.to_vec(),
            is_terminated,
        };
        Ok(match (name, name.split_once_str(":")) {
            (_, Some((b"format", template))) => custom(template, false),
            (_, Some((b"tformat", template))) => custom(template, true),
            (b"oneline", _) => Self::OneLine,
            (b"short", _) => Self::Short,
            (b"medium", _) => Self::Medium,
            (b"full", _) => Self::Full,
            (b"fuller", _) => Self::Fuller,
            (b"raw", _) => Self::Raw,
            (b"reference", _) => custom(b"%h (%s, %ad)", true),
            _ if name.is_empty() || name.contains(&b'%') => custom(name, true),
            _ => return Err(fatal!("invalid --pretty format: {}", name.as_bstr())),
        })
    }

    pub fn is_terminated(&self) -> bool {
        matches!(
            self,
            Self::OneLine
                | Self::Custom {
                    is_terminated: true,
                    ..
                }
        )
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Custom { template, .. } if template.is_empty())
    }
}

/// A commit in the place where it is shown.
pub struct Shown<'a> {
    pub step: &'a Step,
    /// The name of a log, and a position and the entry in it.
    pub logged: Option<(&'a [u8], usize, &'a LogEntry)>,
    /// The parent that a merge is compared with.
    pub against: Option<Id>,
}

pub struct Printer<'a> {
    pub(super) repo: &'a Repo<'a>,
    pub(super) style: Style,
    pub layout: Layout,
    pub(super) mailmap: Mailmap,
    decorations: OnceCell<Decorations>,
    pub(super) notes: Option<Id>,
}

impl<'a> Printer<'a> {
    pub fn new(repo: &'a Repo<'a>, mut style: Style) -> Result<Self> {
        let configured = |key: &str| repo.config.get(key).map(<[u8]>::to_vec);
        style.date = style.date.or_else(|| configured("log.date"));
        style.decoration = style.decoration.or_else(|| configured("log.decorate"));
        style.hides_notes |= style.layout.is_some();
        let layout = style.layout.clone().map_or_else(
            || Layout::named(repo.config.get("format.pretty").unwrap_or(b"medium")),
            Ok,
        )?;
        let notes = repo
            .refs
            .get("refs/notes/commits")?
            .map(|id| repo.tree_of(Some(id)))
            .transpose()?;
        Ok(Self {
            repo,
            style,
            layout,
            mailmap: Mailmap::load(repo)?,
            decorations: OnceCell::new(),
            notes,
        })
    }

    pub(super) fn short(&self, id: Id) -> Result<String> {
        self.repo.abbreviate(id, self.style.abbrev)
    }

    pub fn date(&self, time: Time) -> Result<Vec<u8>> {
        date::format(
            self.repo.cx,
            time,
            self.style.date.as_deref().unwrap_or_default(),
        )
    }

    /// The names that point at a commit, between `around`, if there are any.
    pub(super) fn names(&self, id: Id, around: [&str; 2]) -> Result<Vec<u8>> {
        if self.decorations.get().is_none() {
            self.decorations.set(Decorations::load(self.repo)?).ok();
        }
        let names = self
            .decorations
            .get()
            .map(|all| all.of(id, self.style.decoration.as_deref() == Some(b"full")))
            .unwrap_or_default();
        Ok(if names.is_empty() {
            names
        } else {
            bytes![around[0], names, around[1]]
        })
    }

    /// Such as `HEAD@{2}`.
    pub(super) fn selector(
        &self,
        name: &[u8],
        position: usize,
        entry: &LogEntry,
    ) -> Result<Vec<u8>> {
        let inside = if self.style.date.is_some() {
            self.date(entry.who.time)?
        } else {
            position.to_string().into()
        };
        Ok(bytes![name, "@{", inside, "}"])
    }

    pub(super) fn note(&self, id: Id) -> Result<Rc<Buffer>> {
        let hex = id.to_string();
        let names = [
            hex.clone(),
            format!("{}/{}", &hex[..2], &hex[2..]),
            format!("{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]),
        ];
        for (name, tree) in names.iter().filter_map(|name| Some((name, self.notes?))) {
            if let Some(note) = self.repo.find_path(tree, name.as_bytes())? {
                return self.repo.blob(note.id);
            }
        }
        Ok(Rc::default())
    }

    /// The ids that start a commit's first line.
    pub fn ids(&self, step: &Step) -> Result<String> {
        let parents = step.parents.iter().filter(|_| self.style.shows_parents);
        let ids = [&step.commit.id]
            .into_iter()
            .chain(parents)
            .map(|&id| self.id(id))
            .collect::<Result<Vec<_>>>()?;
        Ok(ids.join(" "))
    }

    fn id(&self, id: Id) -> Result<String> {
        if self.style.abbreviates {
            self.short(id)
        } else {
            Ok(id.to_string())
        }
    }

    pub fn render(&self, shown: &Shown) -> Result<Buffer> {
        let (step, commit) = (shown.step, &shown.step.commit);
        if let Layout::Custom { template, .. } = &self.layout {
            return self.expand(template, shown);
        }
        let side = if !self.style.marks_sides {
            ""
        } else if step.is_left {
            "< "
        } else {
            "> "
        };
        let against = shown
            .against
            .map(|parent| self.id(parent))
            .transpose()?
            .map(|id| format!(" (from {id})"));
        let is_decorated = match self.style.decoration.as_deref() {
            None | Some(b"auto") => self.repo.cx.out.is_terminal(),
            Some(form) => !matches!(form, b"no" | b"false"),
        };
        let names = if is_decorated {
            self.names(commit.id, [" (", ")"])?
        } else {
            Vec::new()
        };
        let title = bytes![side, self.ids(step)?, against.unwrap_or_default(), names];
        let logged = shown
            .logged
            .map(|(name, at, entry)| {
                self.selector(name, at, entry)
                    .map(|selector| (selector, entry))
            })
            .transpose()?;
        Buffer::adopt(match (&self.layout, logged) {
            (Layout::OneLine, Some((selector, entry))) => {
                bytes![title, " ", selector, ": ", entry.message]
            }
            (Layout::OneLine, None) => bytes![title, " ", commit.subject()],
            (_, logged) => {
                let logged = logged.map(|(selector, entry)| {
                    bytes![
                        "Reflog: ",
                        selector,
                        " (",
                        entry.who.person(),
                        ")\nReflog message: ",
                        entry.message,
                        "\n"
                    ]
                });
                let mut text = Buffer::adopt(bytes![
                    "commit ",
                    title,
                    "\n",
                    logged.unwrap_or_default(),
                    self.headers(step)?
                ])?;
                self.append_message(commit, &mut text)?;
                return Ok(text);
            }
        })
    }

    fn headers(
        &self,
        Step {
            commit, parents, ..
        }: &Step,
    ) -> Result<Vec<u8>> {
        let (author, committer) = (self.mailmap.apply(commit.author()), || {
            self.mailmap.apply(commit.committer())
        });
        let people = match self.layout {
            Layout::Raw => return Ok(split_message(&commit.data).0.to_vec()),
            Layout::Full | Layout::Fuller => {
                bytes![
                    self.person("Author", &author)?,
                    self.person("Commit", &committer())?
                ]
            }
            _ => self.person("Author", &author)?,
        };
        if parents.len() < 2 {
            return Ok(people);
        }
        Ok(bytes![
            "Merge: ",
            parents
                .iter()
                .map(|&id| self.short(id))
                .collect::<Result<Vec<_>>>()?
                .join(" "),
            "\n",
            people
        ])
    }

    /// A person's lines, with the date if the layout has dates.
    pub fn person(&self, role: &str, who: &Signature) -> Result<Vec<u8>> {
        Ok(match self.layout {
            Layout::OneLine => Vec::new(),
            Layout::Medium => bytes![
                role,
                ": ",
                who.person(),
                "\nDate:   ",
                self.date(who.time)?,
                "\n"
            ],
            Layout::Fuller => bytes![
                role,
                ":     ",
                who.person(),
                "\n",
                role,
                "Date: ",
                self.date(who.time)?,
                "\n"
            ],
            _ => bytes![role, ": ", who.person(), "\n"],
        })
    }

    fn append_message(&self, commit: &Commit, text: &mut Buffer) -> Result<()> {
        let (whole, paragraph) = (commit.message(), first_paragraph(commit.message()));
        let message = if self.layout == Layout::Short {
            &whole[paragraph]
        } else {
            &whole[paragraph.start..]
        }
        .trim_ascii_end();
        let note = if self.style.hides_notes {
            Rc::default()
        } else {
            self.note(commit.id)?
        };
        for (heading, part) in [("\n", message), ("\nNotes:\n", &note[..])]
            .into_iter()
            .filter(|(_, part)| !part.is_empty())
        {
            text.extend_from_slice(heading.as_bytes())?;
            for line in part.lines().map(<[u8]>::trim_ascii_end) {
                text.extend_from_slice(b"    ")?;
                for piece in line.split_inclusive(|&byte| byte == b'\t') {
                    tick()?;
                    let before_tab = piece
                        .strip_suffix(b"\t")
                        .filter(|_| !matches!(self.layout, Layout::Short | Layout::Raw));
                    text.extend_from_slice(before_tab.unwrap_or(piece))?;
                    text.resize(
                        text.len() + before_tab.map_or(0, |piece| 8 - width(piece) % 8),
                        b' ',
                    )?;
                }
                text.push(b'\n')?;
            }
        }
        Ok(())
    }
}
