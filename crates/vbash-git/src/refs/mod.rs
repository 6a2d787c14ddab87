//! References: loose files, and the lines of `packed-refs`.

pub mod listing;
mod log;
mod packed;
mod tracking;
mod transaction;
mod update;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub use self::log::LogEntry;
use self::packed::PackedRefs;
pub use self::tracking::{Standing, expansions, translate};
pub use self::transaction::{RefChange, Transaction};
use crate::prelude::*;

const MAX_SYMBOLIC_DEPTH: usize = 5;
/// What is put around a short name to find the reference that it means, in order.
const EXPANSIONS: [(&str, &str); 6] = [
    ("", ""),
    ("refs/", ""),
    ("refs/tags/", ""),
    ("refs/heads/", ""),
    ("refs/remotes/", ""),
    ("refs/remotes/", "/HEAD"),
];

pub enum Target {
    Object(Id),
    Symbolic(Vec<u8>),
}

#[derive(Clone)]
pub struct Reference {
    pub name: Vec<u8>,
    pub id: Id,
}

pub struct Head {
    /// The full name of the branch, unless it is detached.
    pub branch: Option<Vec<u8>>,
    /// `None` before the branch's first commit.
    pub id: Option<Id>,
}

impl Head {
    pub fn branch_name(&self) -> Option<&[u8]> {
        self.branch.as_deref().map(without_category)
    }
}

pub struct Refs<'a> {
    process: &'a Process,
    git_dir: Vec<u8>,
    common_dir: Vec<u8>,
    packed: RefCell<Option<Rc<PackedRefs>>>,
}

/// Whether a full name is well-formed, and so stays inside the repository.
pub fn is_valid(name: &[u8]) -> bool {
    let is_special = name
        .iter()
        .all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
    (is_special || name.starts_with(b"refs/"))
        && gix_validate::reference::name(name.as_bstr()).is_ok()
}

/// `main` for `refs/heads/main`, and the like for tags and remote branches.
pub fn without_category(name: &[u8]) -> &[u8] {
    ["refs/heads/", "refs/tags/", "refs/remotes/"]
        .iter()
        .find_map(|start| name.strip_prefix(start.as_bytes()))
        .unwrap_or(name)
}

impl<'a> Refs<'a> {
    pub fn new(process: &'a Process, git_dir: &[u8], common_dir: &[u8]) -> Self {
        Self {
            process,
            git_dir: git_dir.to_vec(),
            common_dir: common_dir.to_vec(),
            packed: RefCell::default(),
        }
    }

    /// The folder that holds this reference and its log. A few belong to one work tree.
    fn home(&self, name: &[u8]) -> &[u8] {
        let is_own = !name.starts_with(b"refs/")
            || name.starts_with(b"refs/bisect/")
            || name.starts_with(b"refs/worktree/");
        if is_own {
            &self.git_dir
        } else {
            &self.common_dir
        }
    }

    fn path_of(&self, name: &[u8]) -> Vec<u8> {
        path::join(self.home(name), name)
    }

    fn packed(&self) -> Result<Rc<PackedRefs>> {
        if let Some(packed) = &*self.packed.borrow() {
            return Ok(packed.clone());
        }
        let refs = PackedRefs::open(self.process, &self.packed_path())?;
        Ok(self.packed.borrow_mut().insert(Rc::new(refs)).clone())
    }

    pub fn forget_packed(&self) {
        self.packed.take();
    }

    fn packed_path(&self) -> Vec<u8> {
        bytes![self.common_dir, "/packed-refs"]
    }

    pub fn read(&self, name: &[u8]) -> Result<Option<Target>> {
        if !is_valid(name)
            || name.len() > 1000
            || path::components(name).any(|part| part.len() > 250)
        {
            return Ok(None);
        }
        let Some(text) = self
            .process
            .read_file(&self.path_of(name))
            .or_absent()
            .context(|| name.as_bstr())?
        else {
            return Ok(self.packed()?.get(name)?.map(Target::Object));
        };
        if let Some(target) = text.strip_prefix(b"ref:") {
            return Ok(Some(Target::Symbolic(target.trim_ascii().to_vec())));
        }
        match text.get(..40).and_then(|hex| Id::from_hex(hex).ok()) {
            Some(id) => Ok(Some(Target::Object(id))),
            // Such as COMMIT_EDITMSG.
            None if !name.starts_with(b"refs/") && name != b"HEAD" => Ok(None),
            None => Err(fatal!("reference {} is broken", name.as_bstr())),
        }
    }

    /// The name that symbolic references lead to, and its object if it exists.
    pub fn follow(&self, name: &[u8]) -> Result<(Vec<u8>, Option<Id>)> {
        let mut name = name.to_vec();
        for _ in 0..MAX_SYMBOLIC_DEPTH {
            match self.read(&name)? {
                Some(Target::Symbolic(next)) => name = next,
                Some(Target::Object(id)) => return Ok((name, Some(id))),
                None => return Ok((name, None)),
            }
        }
        Err(fatal!("reference {} is part of a loop", name.as_bstr()))
    }

    pub fn get(&self, name: impl AsRef<[u8]>) -> Result<Option<Id>> {
        Ok(self.follow(name.as_ref())?.1)
    }

    pub fn head(&self) -> Result<Head> {
        let (name, id) = self.follow(b"HEAD")?;
        Ok(Head {
            branch: (name != b"HEAD").then_some(name),
            id,
        })
    }

    /// The reference that a short name means.
    pub fn expand(&self, short: &[u8]) -> Result<Option<Reference>> {
        self.expand_with(short, &EXPANSIONS)
    }

    fn expand_with(&self, short: &[u8], expansions: &[(&str, &str)]) -> Result<Option<Reference>> {
        for (start, end) in expansions {
            let name = bytes![start, short, end];
            if let Some(id) = self.get(&name)? {
                return Ok(Some(Reference { name, id }));
            }
        }
        Ok(None)
    }

    /// The shortest name that means this reference and no other.
    pub fn shorten(&self, name: &[u8]) -> Result<Vec<u8>> {
        for (rank, (start, _)) in EXPANSIONS.iter().enumerate().take(5).skip(1).rev() {
            let others = [&EXPANSIONS[..rank], &EXPANSIONS[rank + 1..]].concat();
            if let Some(short) = name.strip_prefix(start.as_bytes())
                && self.expand_with(short, &others)?.is_none()
            {
                return Ok(short.to_vec());
            }
        }
        Ok(name.to_vec())
    }

    /// The references in `folder`, which ends in a slash, in order.
    pub fn list(&self, folder: &[u8]) -> Result<Buffer<Reference>> {
        let (packed, mut lease) = (self.packed()?, Lease::default());
        let mut found = BTreeMap::new();
        let mut add = |name: Vec<u8>, id| -> Result<()> {
            tick()?;
            lease.grow(name.len() + 100)?;
            found.insert(name, id);
            Ok(())
        };
        packed.each_from(folder, &mut |name, id| {
            let is_inside = name.starts_with(folder);
            if is_inside {
                add(name.to_vec(), id)?;
            }
            Ok(is_inside)
        })?;
        let mut folders = vec![folder.to_vec()];
        // A linked work tree has these apart from the rest.
        if folder == b"refs/" && self.git_dir != self.common_dir {
            folders.extend([b"refs/bisect/".to_vec(), b"refs/worktree/".to_vec()]);
        }
        while let Some(folder) = folders.pop() {
            for entry in self
                .process
                .read_dir(&self.path_of(&folder))
                .or_absent()?
                .unwrap_or_default()
                .iter()
            {
                let name = bytes![folder, entry.name];
                if entry.kind == Kind::Directory {
                    folders.push(bytes![name, "/"]);
                } else if let Some(id) = self.get(&name)? {
                    add(name, id)?;
                }
            }
        }
        let mut refs = Buffer::adopt(
            found
                .into_iter()
                .map(|(name, id)| Reference { name, id })
                .collect(),
        )?;
        refs.hold(lease);
        Ok(refs)
    }
}
