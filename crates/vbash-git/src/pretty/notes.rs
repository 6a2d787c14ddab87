//! The notes that `git notes` has attached to commits.

use super::Printer;
use super::printer::append_indented;
use crate::prelude::*;

const USUAL_NOTES: &[u8] = b"refs/notes/commits";

/// The references that `names` stand for, with their trees.
pub(super) fn trees(repo: &Repo, names: &[Vec<u8>]) -> Result<Vec<(Vec<u8>, Id)>> {
    let usual = repo.cx.var("GIT_NOTES_REF");
    let usual = usual
        .as_deref()
        .or(repo.config.get("core.notesref"))
        .unwrap_or(USUAL_NOTES);
    let mut trees = Vec::new();
    for name in names
        .iter()
        .map(Vec::as_slice)
        .chain(names.is_empty().then_some(usual))
    {
        let name = match name {
            b"" => usual.to_vec(),
            _ if name.starts_with(b"refs/") => name.to_vec(),
            _ => bytes!["refs/notes/", name.strip_prefix(b"notes/").unwrap_or(name)],
        };
        if let Some(id) = repo.refs.get(&name)? {
            trees.push((name, repo.tree_of(Some(id))?));
        }
    }
    Ok(trees)
}

impl Printer<'_> {
    /// A commit's notes, each with the reference that holds it.
    pub(super) fn notes_of(&self, id: Id) -> Result<Vec<(&[u8], Rc<Buffer>)>> {
        let hex = id.to_string();
        let mut found = Vec::new();
        for (reference, tree) in &self.notes {
            let names = [
                hex.clone(),
                format!("{}/{}", &hex[..2], &hex[2..]),
                format!("{}/{}/{}", &hex[..2], &hex[2..4], &hex[4..]),
            ];
            for name in names {
                if let Some(note) = self.repo.find_path(*tree, name.as_bytes())? {
                    found.push((&reference[..], self.repo.blob(note.id)?));
                }
            }
        }
        Ok(found)
    }

    pub(super) fn append_notes(&self, id: Id, text: &mut Buffer) -> Result<()> {
        if self.style.shows_notes != Some(true) {
            return Ok(());
        }
        for (reference, note) in self.notes_of(id)? {
            text.extend_from_slice(&match reference
                .strip_prefix(b"refs/notes/")
                .unwrap_or(reference)
            {
                b"commits" => b"\nNotes:\n".to_vec(),
                name => bytes!["\nNotes (", name, "):\n"],
            })?;
            append_indented(&note, 0, text)?;
        }
        Ok(())
    }
}
