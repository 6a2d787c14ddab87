//! The old and the new side of each changed file, with renames matched.

use std::collections::HashMap;
use std::io::{self, Read};
use std::path::Path;

use crate::changes::Review;
use crate::side::{BlobId, Kind, Shape, Side};

/// Git calls a file binary if this much of it holds a NUL.
const SNIFFED_BYTES: u64 = 8000;
/// `git apply` takes no more.
const MAX_BYTES: u64 = 1 << 30;

/// A file or a link, on one side.
pub(super) struct Blob<'a> {
    pub label: &'a Path,
    pub shape: Shape,
    side: &'a Side,
    path: &'a Path,
}

pub(super) struct Pair<'a> {
    pub old: Option<Blob<'a>>,
    pub new: Option<Blob<'a>>,
}

impl Blob<'_> {
    pub fn git_mode(&self) -> &'static str {
        match self.shape {
            Shape {
                kind: Kind::Link, ..
            } => "120000",
            Shape { mode, .. } if mode & 0o100 != 0 => "100755",
            _ => "100644",
        }
    }

    fn id(&self) -> io::Result<BlobId> {
        if self.shape.size > MAX_BYTES {
            let name = super::quote("", self.label);
            return Err(io::Error::other(format!(
                "{name} is too large for a patch; name the other paths"
            )));
        }
        self.side.id(self.path, self.shape)
    }

    pub fn hex_id(blob: Option<&Self>) -> io::Result<String> {
        Ok(blob
            .map_or(Ok(BlobId::default()), Self::id)?
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect())
    }

    fn read(blob: Option<&Self>, limit: u64) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        if let Some(blob) = blob {
            blob.side
                .content(blob.path, blob.shape.kind)?
                .1
                .take(limit)
                .read_to_end(&mut content)?;
        }
        Ok(content)
    }
}

impl<'a> Pair<'a> {
    pub fn label(&self) -> &'a Path {
        self.new
            .as_ref()
            .or(self.old.as_ref())
            .map_or(Path::new(""), |blob| blob.label)
    }

    pub fn is_binary(&self) -> io::Result<bool> {
        let is_huge = [&self.old, &self.new]
            .into_iter()
            .flatten()
            .any(|blob| blob.shape.size > MAX_BYTES);
        Ok(is_huge
            || self
                .read(SNIFFED_BYTES)?
                .iter()
                .any(|start| start.contains(&0)))
    }

    pub fn contents(&self) -> io::Result<[Vec<u8>; 2]> {
        self.read(MAX_BYTES)
    }

    fn read(&self, limit: u64) -> io::Result<[Vec<u8>; 2]> {
        Ok([
            Blob::read(self.old.as_ref(), limit)?,
            Blob::read(self.new.as_ref(), limit)?,
        ])
    }
}

pub(super) fn of<'a>(review: &'a Review<'_>) -> io::Result<Vec<Pair<'a>>> {
    let mut pairs = Vec::new();
    for change in &review.chosen {
        let blob = |shape: Option<Shape>, side| {
            Some(Blob {
                label: &change.label,
                shape: shape.filter(|shape| shape.has_content())?,
                side,
                path: &change.path,
            })
        };
        match (
            blob(change.old, &review.sides.host),
            blob(change.new, &review.sides.upper),
        ) {
            (None, None) => {}
            (Some(old), Some(new)) if old.shape.kind != new.shape.kind => {
                pairs.extend([
                    Pair {
                        old: Some(old),
                        new: None,
                    },
                    Pair {
                        old: None,
                        new: Some(new),
                    },
                ]);
            }
            (old, new) => pairs.push(Pair { old, new }),
        }
    }
    match_renames(&mut pairs)?;
    pairs.retain(|pair| pair.old.is_some() || pair.new.is_some());
    Ok(pairs)
}

/// Moves each deleted file next to an added one that has the same content.
fn match_renames(pairs: &mut [Pair<'_>]) -> io::Result<()> {
    let is_candidate = |blob: &&Blob<'_>| {
        blob.shape.kind == Kind::File && (1..=MAX_BYTES).contains(&blob.shape.size)
    };
    let mut deleted: HashMap<u64, HashMap<BlobId, Vec<usize>>> = HashMap::new();
    for (index, pair) in pairs
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, pair)| pair.new.is_none())
    {
        if let Some(old) = pair.old.as_ref().filter(is_candidate) {
            deleted
                .entry(old.shape.size)
                .or_default()
                .entry(old.id()?)
                .or_default()
                .push(index);
        }
    }
    for index in 0..pairs.len() {
        if let Pair {
            old: None,
            new: Some(new),
        } = &pairs[index]
            && let Some(same_size) = deleted
                .get_mut(&new.shape.size)
                .filter(|_| is_candidate(&new))
            && let Some(source) = same_size.get_mut(&new.id()?).and_then(Vec::pop)
        {
            pairs[index].old = pairs[source].old.take();
        }
    }
    Ok(())
}
