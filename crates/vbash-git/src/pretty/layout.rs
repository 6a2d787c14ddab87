//! The built-in layouts of a commit, and the names that settings give to others.

use crate::prelude::*;

const MAX_ALIASES: usize = 20;

#[derive(Clone, Default, PartialEq)]
pub enum Layout {
    OneLine,
    Short,
    #[default]
    Medium,
    Full,
    Fuller,
    Raw,
    Reference,
    Email,
    /// An email whose lines that start with `From ` are quoted.
    Mboxrd,
    /// A newline goes after each commit, or else between them.
    Custom {
        template: Vec<u8>,
        is_terminated: bool,
    },
    /// The start of a name, or one that the settings define. It is never printed.
    Alias(Vec<u8>),
}

const BUILT_IN: [(&str, Layout); 9] = [
    ("raw", Layout::Raw),
    ("medium", Layout::Medium),
    ("short", Layout::Short),
    ("email", Layout::Email),
    ("mboxrd", Layout::Mboxrd),
    ("fuller", Layout::Fuller),
    ("full", Layout::Full),
    ("oneline", Layout::OneLine),
    ("reference", Layout::Reference),
];

impl Layout {
    pub fn named(name: &[u8]) -> Result<Self> {
        let custom = |template: &[u8], is_terminated| Self::Custom {
            template: template.to_vec(),
            is_terminated,
        };
        Ok(match name.split_once_str(":") {
            Some((b"format", template)) => custom(template, false),
            Some((b"tformat", template)) => custom(template, true),
            _ if name.is_empty() || name.contains(&b'%') => custom(name, true),
            _ => match BUILT_IN
                .into_iter()
                .find(|(known, _)| known.as_bytes() == name)
            {
                Some((_, layout)) => layout,
                None => Self::Alias(name.to_ascii_lowercase()),
            },
        })
    }

    /// Follows aliases. Of the names that start with one, the shortest is meant.
    pub fn resolve(mut self, repo: &Repo) -> Result<Self> {
        for _ in 0..MAX_ALIASES {
            let Self::Alias(start) = &self else {
                return Ok(self);
            };
            let built_in = BUILT_IN.map(|(name, _)| (name.as_bytes(), name.as_bytes()));
            let defined = repo.config.settings.iter().rev().filter_map(|setting| {
                Some((
                    setting.key.strip_prefix(b"pretty.")?,
                    setting.value.as_deref()?,
                ))
            });
            let matching = built_in
                .into_iter()
                .chain(defined)
                .filter(|(name, _)| name.starts_with(start));
            let Some((_, meaning)) = matching.min_by_key(|(name, _)| name.len()) else {
                return Err(fatal!("invalid --pretty format: {}", start.as_bstr()));
            };
            self = Self::named(meaning)?;
        }
        Err(fatal!("invalid --pretty format: an alias refers to itself"))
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
