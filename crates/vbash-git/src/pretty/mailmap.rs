//! `.mailmap`: the proper names and addresses of people.

use crate::object::Signature;
use crate::prelude::*;

/// A name and an address. Either may be empty.
type Person = [Vec<u8>; 2];

/// From a person in lower case, whose name is empty to match any, to what replaces it.
#[derive(Default)]
pub struct Mailmap(HashMap<Person, Person>, Lease);

fn take_person(line: &mut &[u8]) -> Option<Person> {
    let (name, rest) = line.split_once_str("<")?;
    let email;
    (email, *line) = rest.split_once_str(">")?;
    Some([name.trim_ascii().to_vec(), email.to_vec()])
}

impl Mailmap {
    pub fn load(repo: &Repo) -> Result<Self> {
        let mut map = Self::default();
        // As in git, a link in the work tree is not followed: it could lead to any of the user's files.
        if let Ok(file) = repo.work_path(b".mailmap")
            && repo
                .cx
                .lstat(&file)
                .optional()?
                .is_some_and(|found| found.is_file())
        {
            map.read(&repo.cx.read_file(&file).optional()?.unwrap_or_default())?;
        }
        let usual = repo
            .config
            .is_on("core.bare")
            .then_some(&b"HEAD:.mailmap"[..]);
        if let Some(name) = repo.config.get("mailmap.blob").or(usual)
            && let Some(id) = repo
                .resolve_as(name, ObjectKind::Blob)
                .optional()?
                .flatten()
        {
            map.read(&repo.blob(id)?)?;
        }
        if let Some(file) = repo.config.get("mailmap.file") {
            let file = crate::config::expand_home(repo.cx, file);
            let file =
                crate::paths::absolute(repo.work_tree.as_deref().unwrap_or(&repo.cx.cwd()), &file);
            map.read(&repo.cx.read_file(&file).optional()?.unwrap_or_default())?;
        }
        Ok(map)
    }

    fn read(&mut self, text: &[u8]) -> Result<()> {
        for mut line in text.lines().filter(|line| !line.starts_with(b"#")) {
            tick()?;
            self.1.grow(line.len() + 256)?;
            let Some(proper) = take_person(&mut line) else {
                continue;
            };
            let (found, proper) = match (take_person(&mut line), proper) {
                (Some(found), proper) => (found, proper),
                (None, [name, email]) => ([Vec::new(), email], [name, Vec::new()]),
            };
            let slots = self
                .0
                .entry(found.map(|part| part.to_ascii_lowercase()))
                .or_default();
            for (slot, part) in slots
                .iter_mut()
                .zip(proper)
                .filter(|(_, part)| !part.is_empty())
            {
                *slot = part;
            }
        }
        Ok(())
    }

    pub fn apply(&self, mut who: Signature) -> Signature {
        let find = |name: &[u8]| {
            self.0
                .get(&[name.to_ascii_lowercase(), who.email.to_ascii_lowercase()])
        };
        let proper = find(&who.name).or_else(|| find(b"")).into_iter().flatten();
        [&mut who.name, &mut who.email]
            .into_iter()
            .zip(proper)
            .filter(|(_, part)| !part.is_empty())
            .for_each(|(slot, part)| slot.clone_from(part));
        who
    }
}
