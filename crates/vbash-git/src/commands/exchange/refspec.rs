//! Refspecs, which say what to fetch or push, and under which name to store it.

use crate::prelude::*;
use crate::refs::{self, translate};

pub const ALL_TAGS: &[u8] = b"refs/tags/*:refs/tags/*";

#[derive(Clone)]
pub struct Refspec {
    pub source: Vec<u8>,
    pub destination: Option<Vec<u8>>,
    pub is_forced: bool,
    /// Whether it takes references out of what the others select.
    pub is_negative: bool,
}

impl Refspec {
    /// Splits it, and checks nothing. The source of a push may be any revision.
    pub fn split(text: &[u8]) -> Self {
        let (mark, rest) = match text {
            [mark @ (b'+' | b'^'), rest @ ..] => (*mark, rest),
            _ => (0, text),
        };
        let (source, destination) = rest.rsplit_once_str(":").unwrap_or((rest, b""));
        Self {
            source: source.to_vec(),
            destination: (!destination.is_empty()).then(|| destination.to_vec()),
            is_forced: mark == b'+',
            is_negative: mark == b'^',
        }
    }

    pub fn for_fetch(text: &[u8]) -> Result<Self> {
        let mut spec = Self::split(text);
        if matches!(&spec.source[..], b"" | b"@") {
            spec.source = b"HEAD".into();
        }
        let is_name = |name: &[u8]| refs::is_valid(&bytes!["refs/", name.replacen("*", "x", 1)]);
        let is_valid = match &spec.destination {
            Some(_) if spec.is_negative => false,
            Some(name) => is_name(name) && name.contains(&b'*') == spec.is_pattern(),
            None => spec.is_negative || !spec.is_pattern(),
        };
        if !is_valid || !is_name(&spec.source) {
            return Err(fatal!("invalid refspec '{}'", text.as_bstr()));
        }
        Ok(spec)
    }

    pub fn configured(repo: &Repo, remote: &[u8]) -> Result<Vec<Self>> {
        let texts = repo.config.all(bytes!["remote.", remote, ".fetch"]);
        texts.map(Self::for_fetch).collect()
    }

    pub fn is_pattern(&self) -> bool {
        self.source.contains(&b'*')
    }

    /// Where the reference with this full name is stored.
    pub fn destination_of(&self, name: &[u8]) -> Option<Vec<u8>> {
        translate(name, &self.source, self.destination.as_ref()?)
    }

    /// The reference that is stored under this full name.
    pub fn source_of(&self, name: &[u8]) -> Option<Vec<u8>> {
        translate(name, self.destination.as_ref()?, &self.source)
    }

    pub fn excludes(&self, name: &[u8]) -> bool {
        self.is_negative && translate(name, &self.source, b"").is_some()
    }

    /// How the names start that the source can mean.
    pub fn prefixes(&self) -> Vec<Vec<u8>> {
        match self.source.split_once_str("*") {
            Some((start, _)) => vec![start.to_vec()],
            None => refs::expansions(&self.source).collect(),
        }
    }
}

/// The full name of a destination that is no pattern.
pub fn full_destination(name: &[u8]) -> Vec<u8> {
    let starts_with = |start: &str| name.starts_with_str(start);
    if starts_with("refs/") {
        name.to_vec()
    } else if ["heads/", "tags/", "remotes/"].into_iter().any(starts_with) {
        bytes!["refs/", name]
    } else {
        bytes!["refs/heads/", name]
    }
}

/// Joins the words `tag NAME` of a command line into one refspec.
pub fn from_words(words: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
    let mut specs = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        if word != b"tag" {
            specs.push(word.clone());
            continue;
        }
        let name = words.next();
        let name = name.ok_or_else(|| fatal!("you need to specify a tag name"))?;
        specs.push(bytes!["refs/tags/", name, ":refs/tags/", name]);
    }
    Ok(specs)
}
