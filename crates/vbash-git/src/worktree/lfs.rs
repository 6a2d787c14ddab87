//! Git LFS's pointers, and the objects that it keeps in the git folder.

use sha2::{Digest, Sha256};

use crate::prelude::*;

const VERSION: &str = "version https://git-lfs.github.com/spec/v1";
/// A pointer is smaller, by its specification.
pub const POINTER_LIMIT: u64 = 1024;

/// What git stores in place of a large file.
#[derive(PartialEq)]
pub struct Pointer {
    /// In hexadecimal.
    hash: String,
    pub size: u64,
}

impl Pointer {
    pub fn parse(blob: &[u8]) -> Option<Self> {
        if blob.len() as u64 >= POINTER_LIMIT {
            return None;
        }
        let lines: Vec<&str> = blob.to_str().ok()?.lines().collect();
        let [VERSION, hash, size] = lines[..] else {
            return None;
        };
        let hash = hash.strip_prefix("oid sha256:")?;
        let is_hash = hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        let size = size.strip_prefix("size ")?.parse().ok()?;
        is_hash.then(|| Self {
            hash: hash.into(),
            size,
        })
    }

    pub fn of_file(process: &Process, path: &[u8]) -> Result<Self> {
        let mut hasher = Sha256::new();
        let mut size = 0;
        each_chunk(process, path, |chunk| {
            hasher.update(chunk);
            size += chunk.len() as u64;
            Ok(())
        })?;
        let digest = hasher.finalize();
        let hash = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { hash, size })
    }

    pub fn text(&self) -> Vec<u8> {
        let Self { hash, size } = self;
        format!("{VERSION}\noid sha256:{hash}\nsize {size}\n").into()
    }

    /// The file that holds its content, if that has been fetched.
    pub fn object(&self, repo: &Repo) -> Result<Option<Vec<u8>>> {
        let hash = &self.hash;
        let name = format!("/lfs/objects/{}/{}/{hash}", &hash[..2], &hash[2..4]);
        let path = bytes![repo.common_dir, name];
        let found = repo.cx.stat(&path).or_absent()?;
        let is_whole = found.is_some_and(|found| found.is_file() && found.size == self.size);
        Ok((is_whole && !repo.cx.is_masked(&path)?).then_some(path))
    }
}

/// Reads a file that may be larger than the memory.
pub fn each_chunk(
    process: &Process,
    path: &[u8],
    mut visit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let file = process.open(path, Open::READ).context(|| path.as_bstr())?;
    let mut input = Input::new(file);
    while let Some(chunk) = input.chunk()? {
        visit(chunk)?;
    }
    Ok(())
}
