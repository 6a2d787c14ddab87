//! Changing several references at once: all are locked and checked before any changes.

use std::collections::BTreeSet;

use crate::lock::Lock;
use crate::object::NULL_ID;
use crate::prelude::*;

/// Zeros stand for a reference that does not exist.
pub struct RefChange {
    pub name: Vec<u8>,
    /// `None` only checks it.
    pub new: Option<Id>,
    /// What it must be, if that matters.
    pub old: Option<Id>,
    /// Whether a symbolic reference stands for the one that it leads to.
    pub follows: bool,
}

struct Locked<'a> {
    name: Vec<u8>,
    lock: Lock<'a>,
    old: Option<Id>,
    new: Option<Id>,
}

/// Dropping it changes nothing.
pub struct Transaction<'a> {
    repo: &'a Repo<'a>,
    locked: Buffer<Locked<'a>>,
}

impl<'a> Transaction<'a> {
    pub fn prepare(repo: &'a Repo<'a>, changes: &[RefChange]) -> Result<Self> {
        let mut locked = Buffer::new();
        let mut names = BTreeSet::new();
        for change in changes {
            let name = match change.follows {
                true => repo.refs.follow(&change.name)?.0,
                false => change.name.clone(),
            };
            let shown = name.as_bstr();
            if !names.insert(name.clone()) {
                return Err(fatal!("multiple updates for ref '{shown}' not allowed"));
            }
            match change.new {
                Some(NULL_ID) if name == b"HEAD" => {
                    return Err(fatal!("without HEAD this would be no repository"));
                }
                Some(NULL_ID) | None => {}
                Some(new) => require_fitting(repo, &name, new)?,
            }
            let lock = repo.refs.lock(&name)?;
            let old = repo.refs.get(&name)?;
            let problem = match (old, change.old) {
                (Some(_), Some(NULL_ID)) => Some("reference already exists".into()),
                (Some(old), Some(wanted)) if old != wanted => {
                    Some(format!("is at {old} but expected {wanted}"))
                }
                (None, Some(wanted)) if wanted != NULL_ID => {
                    Some("unable to resolve reference".into())
                }
                _ => None,
            };
            if let Some(problem) = problem {
                return Err(fatal!("cannot lock ref '{shown}': {problem}"));
            }
            let new = change.new;
            locked.push_owning(
                2 * name.len() + 100,
                Locked {
                    name,
                    lock,
                    old,
                    new,
                },
            )?;
        }
        for name in &names {
            if let Some(slash) = name
                .find_iter("/")
                .find(|&slash| names.contains(&name[..slash]))
            {
                let (folder, name) = (name[..slash].as_bstr(), name.as_bstr());
                return Err(fatal!(
                    "cannot process '{folder}' and '{name}' at the same time"
                ));
            }
        }
        Ok(Self { repo, locked })
    }

    pub fn commit(mut self, reason: &[u8], creates_logs: bool) -> Result<()> {
        let repo = self.repo;
        let current = repo.refs.head()?.branch;
        vbash_kernel::without_stopping(|| {
            for Locked {
                name,
                lock,
                old,
                new,
            } in self.locked.drain(..)
            {
                let Some(new) = new else { continue };
                if current.as_ref() == Some(&name) {
                    repo.append_log(b"HEAD", old, new, reason)?;
                }
                if new == NULL_ID {
                    repo.refs.delete_locked(&name, lock)?;
                    continue;
                }
                if creates_logs {
                    let log = repo.refs.log_path(&name);
                    repo.refs.make_room(&log)?;
                    repo.cx.open(&log, Open::APPEND)?;
                }
                if old != Some(new) || name == b"HEAD" {
                    repo.append_log(&name, old, new, reason)?;
                }
                lock.commit(format!("{new}\n").as_bytes())?;
            }
            Ok(())
        })
    }
}

fn require_fitting(repo: &Repo, name: &[u8], id: Id) -> Result<()> {
    let is_branch = name == b"HEAD" || name.starts_with(b"refs/heads/");
    let problem = match repo.store.find(id)? {
        None => "nonexistent",
        Some(object) if is_branch && object.kind != ObjectKind::Commit => "non-commit",
        Some(_) => return repo.refs.require_room_for(name, None),
    };
    Err(fatal!(
        "cannot update ref '{}': trying to write {problem} object {id}",
        name.as_bstr()
    ))
}
