//! `.gitattributes`.

use std::cell::{Cell, RefCell};

use super::wildcard::{FilePattern, read_rules, splits};
use crate::config;
use crate::prelude::*;

#[derive(Clone, PartialEq)]
pub enum Attribute {
    Unspecified,
    Set,
    Unset,
    Value(Vec<u8>),
}

/// Macros may use macros, up to this depth.
const MAX_MACRO_DEPTH: usize = 8;

/// Patterns and the names of macros, each with the words that follow it.
#[derive(Default)]
struct Rules {
    patterns: Buffer<(FilePattern, Vec<u8>)>,
    macros: Buffer<(Vec<u8>, Vec<u8>)>,
}

#[derive(Default)]
pub struct Attributes {
    /// The files that have been read, by path.
    files: RefCell<HashMap<Vec<u8>, Rc<Rules>>>,
    /// The tree whose files count in place of the work tree's.
    tree: Cell<Option<Id>>,
}

impl Attributes {
    /// For when the files have changed.
    pub fn forget(&self) {
        self.files.take();
    }

    pub fn take_from(&self, tree: Id) {
        self.forget();
        self.tree.set(Some(tree));
    }

    /// Takes `text` for the content of a file that is about to be written, until it forgets.
    pub fn assume(&self, file: Vec<u8>, text: &[u8]) -> Result<()> {
        self.files.borrow_mut().remove(&file);
        self.remember(file, text).map(drop)
    }

    fn known(&self, file: &[u8]) -> Option<Rc<Rules>> {
        self.files.borrow().get(file).cloned()
    }

    fn rules(&self, process: &Process, file: Vec<u8>) -> Result<Rc<Rules>> {
        if let Some(rules) = self.known(&file) {
            return Ok(rules);
        }
        let text = read_rules(process, &file)?;
        self.remember(file, &text)
    }

    /// The rules of the host's user, which no file holds.
    fn of_host_user(&self, text: &[u8]) -> Result<Rc<Rules>> {
        self.known(b"")
            .map_or_else(|| self.remember(Vec::new(), text), Ok)
    }

    fn remember(&self, file: Vec<u8>, text: &[u8]) -> Result<Rc<Rules>> {
        let mut rules = Rules::default();
        rules.patterns.hold(Lease::new(file.len() + 200)?);
        for line in text.lines().map(<[u8]>::trim_ascii) {
            tick()?;
            let (pattern, len) = match gix_quote::ansi_c::undo(line.as_bstr()) {
                Ok((pattern, len)) if line.starts_with(b"\"") => (pattern.to_vec(), len),
                _ => line
                    .find_byteset(" \t")
                    .map_or((Vec::new(), 0), |len| (line[..len].to_vec(), len)),
            };
            if let Some(name) = pattern.strip_prefix(b"[attr]") {
                rules
                    .macros
                    .push_owning(line.len(), (name.to_vec(), line[len..].to_vec()))?;
            } else if !matches!(pattern[..], [] | [b'#' | b'!', ..]) {
                rules.patterns.push_owning(
                    line.len(),
                    (FilePattern::new(&pattern, false)?, line[len..].to_vec()),
                )?;
            }
        }
        Ok(self
            .files
            .borrow_mut()
            .entry(file)
            .or_insert(Rc::new(rules))
            .clone())
    }
}

impl Repo<'_> {
    /// What the files say about each of `names` for `path`. A folder's path ends in a slash.
    pub fn attributes_of<const N: usize>(
        &self,
        path: &[u8],
        names: [&str; N],
    ) -> Result<[Attribute; N]> {
        let is_folder = path.ends_with(b"/");
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let files = self.attribute_files(path)?;
        // Only the files that cover the whole tree may define macros.
        let macros: Vec<_> = files
            .iter()
            .filter(|(_, rest)| rest.len() == path.len())
            .map(|(rules, _)| &**rules)
            .collect();
        let mut found = [const { None }; N];
        for (rules, path) in &files {
            for (pattern, words) in rules.patterns.iter().rev() {
                if pattern.matches(path, is_folder)? {
                    for (slot, name) in found
                        .iter_mut()
                        .zip(names)
                        .filter(|(slot, _)| slot.is_none())
                    {
                        *slot = last_state(words, name, &macros, MAX_MACRO_DEPTH)?;
                    }
                }
            }
        }
        Ok(found.map(|state| state.unwrap_or(Attribute::Unspecified)))
    }

    /// Every name that the rules about `path` might set.
    pub fn attribute_names(&self, path: &[u8]) -> Result<Vec<String>> {
        let mut names = ["binary", "diff", "merge", "text"]
            .map(String::from)
            .to_vec();
        for (rules, _) in self.attribute_files(path)?.iter().rev() {
            let lists = rules
                .macros
                .iter()
                .map(|(_, words)| words)
                .chain(rules.patterns.iter().map(|(_, words)| words));
            for word in lists.flat_map(|words| words.fields()) {
                tick_bytes(16 * names.len())?;
                let name = crate::pretty::split_option(word)
                    .0
                    .trim_start_with(|c| matches!(c, '-' | '!'))
                    .to_str_lossy();
                if !names.iter().any(|known| *known == name) {
                    names.push(name.into_owned());
                }
            }
        }
        Ok(names)
    }

    /// The rules of a folder's own `.gitattributes`.
    fn folder_rules(&self, folder: &[u8]) -> Result<Rc<Rules>> {
        let path = bytes![folder, ".gitattributes"];
        match (self.attributes.tree.get(), &self.work_tree) {
            (Some(tree), _) => {
                if let Some(rules) = self.attributes.known(&path) {
                    return Ok(rules);
                }
                let file = self
                    .find_path(tree, &path)?
                    .filter(|version| version.mode.is_regular());
                self.attributes.remember(path, &self.content(file)?)
            }
            (None, Some(top)) => self.attributes.rules(self.cx, bytes![top, "/", path]),
            (None, None) => Ok(Rc::default()),
        }
    }

    /// The rules that concern `path`, strongest first, each with the path as they see it.
    fn attribute_files<'p>(&self, path: &'p [u8]) -> Result<Vec<(Rc<Rules>, &'p [u8])>> {
        let mut files = vec![(
            self.attributes
                .rules(self.cx, bytes![self.common_dir, "/info/attributes"])?,
            path,
        )];
        for (folder, rest) in splits(path) {
            files.push((self.folder_rules(folder)?, rest));
        }
        let own = self
            .config
            .get("core.attributesfile")
            .map(|file| config::expand_home(self.cx, file));
        if let Some(file) = own.or_else(|| config::user_file(self.cx, "attributes")) {
            files.push((self.attributes.rules(self.cx, file)?, path));
        }
        let users = &self.host_user.attributes_names;
        if !self
            .config
            .replaces_users_file("core.attributesfile", users)
        {
            files.push((
                self.attributes.of_host_user(&self.host_user.attributes)?,
                path,
            ));
        }
        Ok(files)
    }
}

/// What the last of `words` that concerns the attribute `name` says.
fn last_state(
    words: &[u8],
    name: &str,
    macros: &[&Rules],
    depth_left: usize,
) -> Result<Option<Attribute>> {
    for word in words.rsplit(u8::is_ascii_whitespace) {
        let mut found = tick().map(|()| state(word, name))?;
        for (defined, words) in macros.iter().flat_map(|rules| rules.macros.iter().rev()) {
            if tick().map(|()| found.is_none() && depth_left > 0 && defined == word)? {
                found = last_state(words, name, macros, depth_left - 1)?;
                break;
            }
        }
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// What one word says about the attribute `name`.
fn state(word: &[u8], name: &str) -> Option<Attribute> {
    match word {
        b"binary" if matches!(name, "diff" | "merge" | "text") => Some(Attribute::Unset),
        [b'-', rest @ ..] => (rest == name.as_bytes()).then_some(Attribute::Unset),
        [b'!', rest @ ..] => (rest == name.as_bytes()).then_some(Attribute::Unspecified),
        _ => match word.strip_prefix(name.as_bytes())? {
            [] => Some(Attribute::Set),
            [b'=', value @ ..] => Some(Attribute::Value(value.to_vec())),
            _ => None,
        },
    }
}
