//! `git patch-id`, `git get-tar-commit-id` and `git stripspace`, which only read standard input

use crate::cli::{Args, Row};
use crate::object::{NULL_ID, checksum};
use crate::prelude::*;

pub static PATCH_ID: Row<Option<bool>> = Row::anywhere(
    "git patch-id",
    "[--stable] < PATCH",
    "Hash patches without their line numbers and white space",
    &[STABILITY],
    patch_ids,
);
pub static GET_TAR_COMMIT_ID: Row<()> = Row::anywhere(
    "git get-tar-commit-id",
    "< ARCHIVE",
    "Show the commit that a tar archive was made of",
    &[],
    tar_commit,
);
pub static STRIPSPACE: Row<bool> = Row::anywhere(
    "git stripspace",
    "[-s] < TEXT",
    "Tidy a message as a commit does",
    &[COMMENTS],
    strip,
);

const STABILITY: OptTable<Option<bool>> = opt_table![
    Opt::flag("--stable", "the order of the files does not count", |s| {
        *s = Some(true)
    }),
    Opt::flag("--unstable", "it does", |s| *s = Some(false)),
];
const COMMENTS: OptTable<bool> = opt_table![Opt::flag(
    "-s --strip-comments",
    "drop lines that start with #",
    |s| *s = true,
)];

fn strip(cx: &Context, drops_comments: bool, _: Args) -> Result<()> {
    cx.out.write(&crate::message::tidy(
        &cx.input(b"-")?.read_all()?,
        drops_comments,
    )?)
}

fn tar_commit(cx: &Context, (): (), _: Args) -> Result<()> {
    let mut input = cx.input(b"-")?;
    let start = input.peek(1024)?;
    let comment = start
        .get(512..)
        .filter(|_| start[156] == b'g')
        .and_then(|records| records.strip_prefix(b"52 comment=")?.get(..40));
    comment.map_or_else(|| exit(cx, 1), |id| cx.out.line(id))
}

/// The id of a patch so far.
#[derive(Default)]
struct Digest {
    /// What has not been hashed yet, without white space.
    text: Buffer,
    /// The sum of the hashes, with its lowest byte first.
    sum: [u8; 20],
    has_patch: bool,
}

impl Digest {
    fn add(&mut self, line: &[u8]) -> Result<()> {
        self.has_patch = true;
        line.split(u8::is_ascii_whitespace)
            .try_for_each(|word| self.text.extend_from_slice(word))
    }

    fn end_file(&mut self) -> Result<()> {
        let mut carry = 0;
        for (slot, &byte) in self.sum.iter_mut().zip(checksum(&[&self.text])?.as_slice()) {
            [carry, *slot] = (u16::from(carry) + u16::from(*slot) + u16::from(byte)).to_be_bytes();
        }
        self.text.clear();
        Ok(())
    }

    fn print(mut self, cx: &Context, commit: Id) -> Result<()> {
        if !self.has_patch {
            return Ok(());
        }
        self.end_file()?;
        writeln!(cx.out, "{} {commit}", Id::from(self.sum))
    }
}

fn patch_ids(cx: &Context, is_stable: Option<bool>, _: Args) -> Result<()> {
    let is_configured = Repo::find(cx)?.is_some_and(|repo| repo.config.is_on("patchid.stable"));
    let mut input = cx.input(b"-")?;
    let mut digest = Digest::default();
    let mut commit = NULL_ID;
    // The old and the new lines that the hunk still has, and whether a file's header is being read.
    let mut left = [0usize; 2];
    let mut is_in_header = false;
    let is_stable = is_stable.unwrap_or(is_configured);
    let mut is_in_binary = false;
    let mut blob_ids = Vec::new();
    while let Some(line) = input.line()? {
        let named = line
            .strip_prefix(b"commit ")
            .or(line.strip_prefix(b"From "))
            .unwrap_or(line);
        if let Some(id) = named.get(..40).and_then(|hex| Id::from_hex(hex).ok()) {
            std::mem::take(&mut digest).print(cx, commit)?;
            commit = id;
            left = [0; 2];
            is_in_header = false;
            is_in_binary = false;
        } else if is_in_binary {
            // git hashes neither the data nor the line that ends it.
            is_in_binary = !line.starts_with(b"diff ");
            is_in_header = !is_in_binary;
        } else if left != [0; 2] && !line.starts_with(b"\\ ") {
            left[0] = left[0].saturating_sub(usize::from(!line.starts_with(b"+")));
            left[1] = left[1].saturating_sub(usize::from(!line.starts_with(b"-")));
            digest.add(line)?;
        } else if line.starts_with(b"diff ") {
            if digest.has_patch && !is_in_header && is_stable {
                digest.end_file()?;
            }
            is_in_header = true;
            digest.add(line)?;
        } else if let Some(spans) = line.strip_prefix(b"@@ -").filter(|_| digest.has_patch) {
            for (slot, span) in left.iter_mut().zip(spans.split_str(" ")) {
                *slot = span
                    .split_once_str(",")
                    .and_then(|(_, len)| number(len))
                    .unwrap_or(1);
            }
            is_in_header = false;
        } else if let Some(ids) = line.strip_prefix(b"index ") {
            blob_ids = ids.fields().next().unwrap_or_default().replace("..", "");
        } else if is_in_header
            && (line.starts_with(b"Binary files") || line.starts_with(b"GIT binary patch"))
        {
            digest.add(&blob_ids)?;
            is_in_binary = true;
            if is_stable {
                digest.end_file()?;
            }
        } else if is_in_header {
            digest.add(line)?;
        }
    }
    digest.print(cx, commit)
}
