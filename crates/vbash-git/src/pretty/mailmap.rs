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
        let configured = repo
            .config
            .get("mailmap.file")
            .map(|file| crate::config::expand_home(repo.cx, file));
        for file in repo
            .work_path(b".mailmap")
            .ok()
            .into_iter()
            .chain(configured)
        {
            for mut line in repo
                .cx
                .read_file(&file)
                .optional()?
                .unwrap_or_default()
                .lines()
                .filter(|line| !line.starts_with(b"#"))
            {
                tick()?;
                map.1.grow(line.len() + 256)?;
                let Some(proper) = take_person(&mut line) else {
                    continue;
                };
                let (found, proper) = match (take_person(&mut line), proper) {
                    (Some(found), proper) => (found, proper),
                    (None, [name, email]) => ([Vec::new(), email], [name, Vec::new()]),
                };
                let slots = map
                    .0
                    .entry(found.map(|part| part.to_ascii_lowercase()))
                    .or_default();
                slots
                    .iter_mut()
                    .zip(proper)
                    .filter(|(_, part)| !part.is_empty())
                    .for_each(|(slot, part)| *slot = part);
            }
        }
        Ok(map)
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
