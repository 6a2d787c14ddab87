//! Which of the files that it walks `fd` keeps.

use vbash_kernel::Timestamp;
use vbash_toolkit::accounts::id_of;
use vbash_toolkit::clock;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Options, Regex, Syntax};
use vbash_toolkit::walk::Walk;

use super::options::{Language, Settings, Type};
use crate::search::has_capital;
use crate::search::ignores::compile_globs;

const HINT: &str = "Note: You can use the '--fixed-strings' option to search for a literal string instead of a regular \
    expression. Alternatively, you can also use the '--glob' option to match on a glob pattern.";

/// A user or a group, and whether a file must have it or must not.
type Ownership = Option<(u32, bool)>;

pub(super) struct Filter<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    patterns: Vec<Regex>,
    newer_than: Option<Timestamp>,
    older_than: Option<Timestamp>,
    owners: [Ownership; 2],
}

impl<'a> Filter<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings) -> Result<Self> {
        let ignore_case = settings
            .ignores_case
            .unwrap_or(!settings.patterns.iter().any(|pattern| has_capital(pattern)));
        let patterns = settings
            .patterns
            .iter()
            .filter(|pattern| !pattern.is_empty());
        let patterns = patterns
            .map(|pattern| compile(pattern, settings.language, ignore_case))
            .collect::<Result<_>>()?;
        let time = |text: &Option<Vec<u8>>| text.as_deref().map(|text| time(cx, text)).transpose();
        let owner = settings.owner.as_deref().unwrap_or_default();
        let (user, group) = owner.split_once_str(":").unwrap_or((owner, b""));
        let (newer_than, older_than) = (time(&settings.newer_than)?, time(&settings.older_than)?);
        Ok(Self {
            cx,
            settings,
            patterns,
            newer_than,
            older_than,
            owners: [ownership(cx, user)?, ownership(cx, group)?],
        })
    }

    pub(super) fn accepts(&self, walk: &Walk) -> Result<bool> {
        let settings = self.settings;
        let has_extension =
            |extension: &Vec<u8>| walk.name().to_ascii_lowercase()[1..].ends_with(extension);
        if walk.depth() < settings.min_depth.unwrap_or(1).max(1)
            || !settings.extensions.is_empty() && !settings.extensions.iter().any(has_extension)
        {
            return Ok(false);
        }
        let full_path = settings.matches_full_path.then(|| match walk.path() {
            absolute @ [b'/', ..] => absolute.to_vec(),
            relative => path::join(
                &self.cx.cwd(),
                relative.strip_prefix(b"./").unwrap_or(relative),
            ),
        });
        for pattern in &self.patterns {
            if !pattern.is_match(full_path.as_deref().unwrap_or(walk.name()))? {
                return Ok(false);
            }
        }
        Ok(self.has_type(walk)? && self.has_attributes(walk)?)
    }

    fn has_type(&self, walk: &Walk) -> Result<bool> {
        let (types, kind) = (&self.settings.types, walk.kind());
        let (wants_executable, wants_empty) = (
            types.contains(&Type::Executable),
            types.contains(&Type::Empty),
        );
        let any_kind = types.iter().all(|&wanted| wanted == Type::Empty);
        if !(any_kind
            || types.contains(&Type::Kind(kind))
            || wants_executable && kind == Kind::File)
        {
            return Ok(false);
        }
        if !wants_executable && !wants_empty {
            return Ok(true);
        }
        let Some(file) = walk.metadata().optional()? else {
            return Ok(false);
        };
        let is_empty = match kind {
            Kind::Directory if wants_empty => self
                .cx
                .read_dir(walk.path())
                .optional()?
                .is_some_and(|all| all.is_empty()),
            _ => file.is_file() && file.size == 0,
        };
        Ok((!wants_executable || file.mode & 0o111 != 0) && (!wants_empty || is_empty))
    }

    fn has_attributes(&self, walk: &Walk) -> Result<bool> {
        let sizes = &self.settings.sizes;
        if sizes.is_empty()
            && self.newer_than.or(self.older_than).is_none()
            && self.settings.owner.is_none()
        {
            return Ok(true);
        }
        let Some(file) = walk.metadata().optional()? else {
            return Ok(false);
        };
        let fits = |(wanted, id): (&Ownership, u32)| {
            wanted.is_none_or(|(named, must)| (named == id) == must)
        };
        Ok(sizes
            .iter()
            .all(|range| file.is_file() && range.contains(&file.size))
            && self.newer_than.is_none_or(|time| file.modified > time)
            && self.older_than.is_none_or(|time| file.modified < time)
            && self.owners.iter().zip([file.uid, file.gid]).all(fits))
    }
}

fn compile(pattern: &[u8], language: Language, ignore_case: bool) -> Result<Regex> {
    let new = |pattern: &[u8], syntax| {
        Regex::new(
            pattern,
            Options {
                ignore_case,
                dot_all: true,
                ..Options::new(syntax, true)
            },
        )
    };
    match language {
        Language::Fixed => new(pattern, Syntax::Fixed),
        Language::Regex => new(pattern, Syntax::Rust).map_err(|error| match error {
            Error::Stopped => error,
            _ => Error::new(format_args!("{error}\n\n{HINT}")),
        }),
        Language::Glob => {
            let (glob, _lease) = compile_globs(vec![pattern.to_str_lossy().into()], |globs| {
                let built = globset::GlobBuilder::new(&globs[0])
                    .literal_separator(true)
                    .build();
                built.map_err(|error| ignore::Error::Glob {
                    glob: Some(globs[0].clone()),
                    err: error.kind().to_string(),
                })
            })?;
            new(glob.regex().as_bytes(), Syntax::Rust)
        }
    }
}

/// A span before now, such as `2weeks`, or a date.
fn time(cx: &Context, text: &[u8]) -> Result<Timestamp> {
    let zone = clock::zone(&cx.environment());
    let span = text
        .to_str()
        .ok()
        .and_then(|text| text.parse::<jiff::Span>().ok());
    let before_now = span.and_then(|span| {
        clock::ZonedDateTime::new(cx.now(), zone.clone())
            .checked_sub(span)
            .ok()
    });
    let time = before_now
        .map(|time| time.timestamp())
        .or_else(|| clock::parse_date(text, cx.now(), &zone));
    time.ok_or_else(|| {
        Error::new(format_args!(
            "'{}' is not a valid date or duration. See 'fd --help'.",
            text.as_bstr()
        ))
    })
}

fn ownership(cx: &Context, text: &[u8]) -> Result<Ownership> {
    let name = text.strip_prefix(b"!").unwrap_or(text);
    let unknown = || {
        Error::new(format_args!(
            "'{}' is not a recognized user or group name",
            name.as_bstr()
        ))
    };
    (!name.is_empty())
        .then(|| Ok((id_of(cx, name).ok_or_else(unknown)?, name == text)))
        .transpose()
}
