//! A provider in memory, which notes what it is asked and can be made to misbehave.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use sandbox::{ProvidedFile, Provider};

type Hook = Arc<dyn Fn(&str) -> io::Result<()> + Send + Sync>;

#[derive(Default)]
pub(super) struct Store {
    /// `None` is a folder.
    entries: Mutex<BTreeMap<String, Option<Vec<u8>>>>,
    /// Each is a method's name and a path.
    requests: Mutex<Vec<String>>,
    hook: Mutex<Option<Hook>>,
    /// As in an object store, a folder exists only while it holds a file, and nothing can be renamed.
    is_flat: bool,
}

impl Store {
    pub(super) fn with(files: &[(&str, &str)]) -> Arc<Self> {
        Self::default().filled(files)
    }

    pub(super) fn flat(files: &[(&str, &str)]) -> Arc<Self> {
        let store = Self {
            is_flat: true,
            ..Self::default()
        };
        store.filled(files)
    }

    fn filled(self, files: &[(&str, &str)]) -> Arc<Self> {
        for (path, text) in files {
            self.put(path, text.as_bytes());
        }
        Arc::new(self)
    }

    pub(super) fn put(&self, path: &str, content: &[u8]) {
        let mut entries = self.entries.lock().unwrap();
        for (end, _) in path.match_indices('/').filter(|_| !self.is_flat) {
            entries.insert(path[..end].into(), None);
        }
        entries.insert(path.into(), Some(content.into()));
    }

    pub(super) fn text(&self, path: &str) -> Option<String> {
        let content = self.entries.lock().unwrap().get(path)?.clone()?;
        Some(String::from_utf8_lossy(&content).into())
    }

    pub(super) fn paths(&self) -> Vec<String> {
        self.entries.lock().unwrap().keys().cloned().collect()
    }

    pub(super) fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }

    /// Runs `hook` before each request, which fails if that does.
    pub(super) fn before(&self, hook: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) {
        *self.hook.lock().unwrap() = Some(Arc::new(hook));
    }

    pub(super) fn refuse(&self, method: &'static str, kind: ErrorKind) {
        self.before(move |request| match request.starts_with(method) {
            true => Err(io::Error::new(kind, "the bucket is on fire")),
            false => Ok(()),
        });
    }

    fn note(&self, method: &str, path: &str) -> io::Result<()> {
        let request = format!("{method} {path}");
        self.requests.lock().unwrap().push(request.clone());
        let hook = self.hook.lock().unwrap().clone();
        hook.map_or(Ok(()), |hook| hook(&request))
    }

    fn children(&self, folder: &str) -> BTreeMap<String, ProvidedFile> {
        let prefix = format!("{folder}/");
        let mut children = BTreeMap::new();
        for (path, content) in &*self.entries.lock().unwrap() {
            let Some(rest) = path.strip_prefix(prefix.trim_start_matches('/')) else {
                continue;
            };
            match rest.split_once('/') {
                Some((name, _)) => children.insert(name.into(), ProvidedFile::folder()),
                None => children.insert(rest.into(), describe(content)),
            };
        }
        children
    }

    fn find(&self, path: &str) -> io::Result<ProvidedFile> {
        let found = self.entries.lock().unwrap().get(path).map(describe);
        let is_folder = || path.is_empty() || !self.children(path).is_empty();
        let found = found.or_else(|| is_folder().then(ProvidedFile::folder));
        found.ok_or(ErrorKind::NotFound.into())
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let removed = self.entries.lock().unwrap().remove(path);
        removed.map(drop).ok_or(ErrorKind::NotFound.into())
    }
}

fn describe(content: &Option<Vec<u8>>) -> ProvidedFile {
    match content {
        Some(bytes) => ProvidedFile::file(bytes.len() as u64),
        None => ProvidedFile::folder(),
    }
}

impl Provider for Store {
    fn stat(&self, path: &str) -> io::Result<ProvidedFile> {
        self.note("stat", path)?;
        self.find(path)
    }

    fn list(&self, path: &str) -> io::Result<Vec<(String, ProvidedFile)>> {
        self.note("list", path)?;
        self.find(path)?;
        Ok(self.children(path).into_iter().rev().collect())
    }

    fn read(&self, path: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        self.note("read", path)?;
        let entries = self.entries.lock().unwrap();
        let content = entries.get(path).and_then(Option::as_ref);
        let rest = content.ok_or(ErrorKind::NotFound)?.get(offset as usize..);
        let rest = rest.unwrap_or_default();
        Ok(rest[..length.min(rest.len())].to_vec())
    }

    fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        self.note("write", path)?;
        self.put(path, content);
        Ok(())
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.note("create_dir", path)?;
        if !self.is_flat {
            self.entries.lock().unwrap().insert(path.into(), None);
        }
        Ok(())
    }

    fn remove_file(&self, path: &str) -> io::Result<()> {
        self.note("remove_file", path)?;
        self.remove(path)
    }

    fn remove_dir(&self, path: &str) -> io::Result<()> {
        self.note("remove_dir", path)?;
        self.remove(path)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.note("rename", from)?;
        if self.is_flat {
            return Err(ErrorKind::Unsupported.into());
        }
        let mut entries = self.entries.lock().unwrap();
        let is_moved =
            |path: &String, _: &mut _| path == from || path.starts_with(&format!("{from}/"));
        let moved: Vec<_> = entries.extract_if(.., is_moved).collect();
        for (path, content) in moved {
            entries.insert(format!("{to}{}", &path[from.len()..]), content);
        }
        Ok(())
    }
}
