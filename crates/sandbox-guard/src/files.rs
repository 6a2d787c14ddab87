//! Looking at host files that a command may have made.

use std::fs::{self, File, OpenOptions};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use crate::paths::direct;

/// No key and no file of settings is larger.
pub const LARGEST_INSPECTED: u64 = 1 << 20;

/// As many as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Opens a regular file. A command could have left a pipe in its place, which
/// would never open.
pub(crate) fn open_regular(path: &Path) -> Option<File> {
    open_with_size(path).map(|(file, _)| file)
}

fn open_with_size(path: &Path) -> Option<(File, u64)> {
    let mut options = OpenOptions::new();
    options.read(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    let file = options.open(path).ok()?;
    let found = file.metadata().ok()?;
    found.is_file().then_some((file, found.len()))
}

/// A regular file's content, cut one byte after [`LARGEST_INSPECTED`].
pub fn read_small(path: &Path) -> Option<Vec<u8>> {
    let (file, size) = open_with_size(path)?;
    let mut content = Vec::with_capacity(size.min(LARGEST_INSPECTED) as usize + 1);
    let mut start = file.take(LARGEST_INSPECTED + 1);
    start.read_to_end(&mut content).ok()?;
    Some(content)
}

/// The entries of a folder, or none if it cannot be listed.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Where a path leads, whether or not anything is there yet.
#[derive(Debug, PartialEq)]
pub(crate) struct Route {
    /// The links on the way, each by its canonical place.
    pub(crate) links: Vec<PathBuf>,
    pub(crate) target: PathBuf,
}

impl Route {
    /// Whether it leads somewhere else for each process, as `/proc/self/cwd` does.
    pub(crate) fn depends_on_reader(&self) -> bool {
        self.links.iter().any(|link| link.starts_with("/proc"))
    }
}

pub(crate) fn route(absolute: &Path) -> Route {
    match target_without_links(absolute) {
        Some(target) => Route {
            links: Vec::new(),
            target,
        },
        None => route_by_steps(absolute),
    }
}

fn target_without_links(absolute: &Path) -> Option<PathBuf> {
    let mut target = PathBuf::new();
    let mut is_checked = false;
    for next in absolute.components() {
        let goes_up = next == Component::ParentDir;
        // The name that `..` takes away could be a link.
        if goes_up && !is_checked {
            direct(&target)?;
        }
        is_checked = goes_up;
        step(&mut target, next);
    }
    Some(direct(&target)?.path)
}

pub(crate) fn route_by_steps(absolute: &Path) -> Route {
    let mut links = Vec::new();
    let mut target = PathBuf::new();
    let mut rest = absolute.to_owned();
    while let Some(next) = rest.components().next() {
        step(&mut target, next);
        rest = rest.components().skip(1).collect();
        if links.len() < MOST_LINKS
            && let Ok(text) = fs::read_link(&target)
        {
            links.push(target.clone());
            target.pop();
            rest = text.join(rest);
        }
    }
    Route { links, target }
}

/// `path` without `.` and `..`, by its text alone.
pub(crate) fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        step(&mut normal, component);
    }
    normal
}

fn step(path: &mut PathBuf, next: Component<'_>) {
    match next {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        _ => path.push(next),
    }
}
