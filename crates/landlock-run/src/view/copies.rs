//! Writes copies and links into a private home, which commands can change.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_process::{COPIED_RULES_HEADING, Context, Protection, read_small};

const LIST_OF_COPIES: &str = ".sandbox-copies";
const IGNORE_FILE: &str = ".config/git/ignore";

/// What a sandbox puts into its private home, by the names there.
#[derive(Default)]
pub(super) struct Copies {
    files: BTreeMap<String, Vec<u8>>,
    links: Vec<(PathBuf, PathBuf)>,
    /// Copies that tools go on to change, and that are made only where there is none.
    first_versions: Vec<(String, Vec<u8>)>,
    /// The names that lead to the user's own files, and so need no copy.
    granted: Vec<PathBuf>,
}

impl Copies {
    pub(super) fn new(granted: Vec<PathBuf>) -> Self {
        Self {
            granted,
            ..Self::default()
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    pub(super) fn add(&mut self, name: &str, content: Vec<u8>) {
        self.files.insert(name.to_owned(), content);
    }

    pub(super) fn append(&mut self, name: &str, lines: &[u8]) {
        self.files.entry(name.to_owned()).or_default().extend(lines);
    }

    /// Makes `name` lead to `target`, unless the project has something of its own there.
    pub(super) fn link(&mut self, name: PathBuf, target: &Path) {
        self.links.push((name, target.to_owned()));
    }

    pub(super) fn add_once(&mut self, name: &str, content: Vec<u8>) {
        self.first_versions.push((name.to_owned(), content));
    }

    pub(super) fn is_granted(&self, name: &Path) -> bool {
        self.granted.iter().any(|granted| name.starts_with(granted))
    }

    /// The home lasts, so a copy must go when the user's own file has.
    fn remove_outdated(&self, private_home: &Path, folder: &Dir) -> Result<()> {
        let earlier = read_small(&private_home.join(LIST_OF_COPIES)).unwrap_or_default();
        let now: String = self.files.keys().flat_map(|name| [name, "\n"]).collect();
        if earlier == now.as_bytes() {
            return Ok(());
        }
        // A command may have written the list, but `folder` reaches only what it could remove itself.
        for name in String::from_utf8_lossy(&earlier).lines() {
            if !self.files.contains_key(name) && !self.is_granted(name.as_ref()) {
                let _ = folder.remove_file(name);
            }
        }
        write_in_home(private_home, LIST_OF_COPIES, now.as_bytes())
    }

    pub(super) fn write(&self, private_home: &Path, protection: &Protection) -> Result<()> {
        for (name, content) in &self.files {
            if !self.is_granted(name.as_ref()) {
                write_in_home(private_home, name, content)?;
            }
        }
        let folder = Dir::open_ambient_dir(private_home, ambient_authority())
            .context(private_home.display())?;
        // If one of these fails, a tool only misses a shortcut, or finds what a command has put there.
        for (name, target) in &self.links {
            let _ = folder.create_dir_all(name.parent().unwrap_or(name));
            let _ = folder.symlink_contents(target, name);
        }
        for (name, content) in &self.first_versions {
            if folder.symlink_metadata(name).is_err() {
                let _ = write_in_home(private_home, name, content);
            }
        }
        self.remove_outdated(private_home, &folder)?;
        if self.is_granted(IGNORE_FILE.as_ref()) {
            return Ok(());
        }
        copy_ignore_rules(private_home, protection)
    }
}

/// Removes the links in the private home's folder `name` whose targets the user has deleted.
pub(super) fn remove_dead_links(private_home: &Path, name: &str) {
    let home = Dir::open_ambient_dir(private_home, ambient_authority());
    let Ok(folder) = home.and_then(|home| home.open_dir(name)) else {
        return;
    };
    for entry in folder.entries().into_iter().flatten().flatten() {
        let target = folder.read_link_contents(entry.file_name());
        if target.is_ok_and(|target| target.is_absolute() && !target.exists()) {
            let _ = entry.remove_file();
        }
    }
}

fn copy_ignore_rules(private_home: &Path, protection: &Protection) -> Result<()> {
    // Tools such as ripgrep read git's global rules too.
    let ignore_rules = protection.global_ignore_rules();
    // The home lasts, so a copy must also lose the rules that the user has dropped.
    let is_copy = |text: Vec<u8>| text.starts_with(COPIED_RULES_HEADING);
    if !ignore_rules.is_empty() || read_small(&private_home.join(IGNORE_FILE)).is_some_and(is_copy)
    {
        write_in_home(
            private_home,
            IGNORE_FILE,
            &[COPIED_RULES_HEADING, ignore_rules].concat(),
        )?;
    }
    Ok(())
}

/// Commands can write to `private_home`, so nothing in it is trusted to be what its name says.
fn write_in_home(private_home: &Path, name: &str, content: &[u8]) -> Result<()> {
    let folder =
        Dir::open_ambient_dir(private_home, ambient_authority()).context(private_home.display())?;
    let is_same_size = folder
        .symlink_metadata(name)
        .is_ok_and(|now| now.is_file() && now.len() == content.len() as u64);
    if is_same_size && folder.read(name).is_ok_and(|now| now == content) {
        return Ok(());
    }
    let _ = folder.remove_file(name);
    let parent = Path::new(name).parent().unwrap_or("".as_ref());
    // An earlier run's grant has left such a link.
    for above in parent.ancestors() {
        if folder
            .read_link_contents(above)
            .is_ok_and(|target| target.is_absolute())
        {
            let _ = folder.remove_file(above);
        }
    }
    let written = folder
        .create_dir_all(parent)
        .and_then(|()| folder.write(name, content));
    written.context(format!(
        "copying {name} into the private home {}, which is safe to delete",
        private_home.display()
    ))
}

/// Makes way for a grant of `host` at `name`, where an earlier run has linked it or a folder above it.
pub(super) fn remove_links_to(private_home: &Path, name: &Path, host: &Path) {
    let Ok(folder) = Dir::open_ambient_dir(private_home, ambient_authority()) else {
        return;
    };
    for (step, target) in name.ancestors().zip(host.ancestors()) {
        if folder
            .read_link_contents(step)
            .is_ok_and(|text| text == target)
        {
            let _ = folder.remove_file(step);
        }
    }
}
