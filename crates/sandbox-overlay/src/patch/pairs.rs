//! The old and the new side of each changed file, with renames matched.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::edits::{self, Comparison};
use crate::review::Review;
use crate::side::{BlobId, Effort, Kind, Shape, Side};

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

    fn is_left_out(&self) -> bool {
        let opened = self.side.content(self.path, self.shape.kind);
        let is_closed = opened.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
        is_closed || self.shape.size > MAX_BYTES
    }

    fn id(&self) -> io::Result<BlobId> {
        self.side.id(self.path, self.shape, Effort::FULL)
    }

    pub fn hex_id(blob: Option<&Self>) -> io::Result<String> {
        Ok(blob
            .map_or(Ok(BlobId::default()), Self::id)?
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect())
    }

    /// Its length and its bytes. A side that has no file is empty.
    pub fn open(blob: Option<&Self>) -> io::Result<(u64, impl BufRead + use<>)> {
        let (size, content) = match blob {
            Some(blob) => blob.side.content(blob.path, blob.shape.kind)?,
            None => (0, Box::new(io::empty()) as _),
        };
        Ok((size, BufReader::new(content.take(size))))
    }
}

impl<'a> Pair<'a> {
    pub fn label(&self) -> &'a Path {
        self.new
            .as_ref()
            .or(self.old.as_ref())
            .map_or(Path::new(""), |blob| blob.label)
    }

    /// Whether a patch can only name it.
    pub fn is_left_out(&self) -> bool {
        let mut blobs = self.old.iter().chain(&self.new);
        blobs.any(Blob::is_left_out)
    }

    pub fn is_binary(&self) -> io::Result<bool> {
        if self.is_left_out() {
            return Ok(true);
        }
        let mut starts = Vec::new();
        for blob in [&self.old, &self.new] {
            let content = Blob::open(blob.as_ref())?.1;
            content.take(SNIFFED_BYTES).read_to_end(&mut starts)?;
        }
        Ok(starts.contains(&0))
    }

    pub fn compare(&self) -> io::Result<Comparison> {
        let old = Blob::open(self.old.as_ref())?.1;
        let new = Blob::open(self.new.as_ref())?.1;
        edits::compare(old, new)
    }
}

pub(super) fn of(review: &Review) -> io::Result<Vec<Pair<'_>>> {
    let mut pairs = Vec::new();
    for change in review.chosen() {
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
        blob.shape.kind == Kind::File && blob.shape.size > 0 && !blob.is_left_out()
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
