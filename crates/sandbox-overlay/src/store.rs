//! The folder that holds a sandbox's overlays: `version`, the files of its
//! [locks](crate::locks), and one numbered [`Layer`] for each host folder.

use std::collections::HashMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use sandbox_core::{Error, Result};

use crate::call::{Taking, WriteLog};
use crate::guarded::Record;
use crate::layer::{Layer, replace_file};
use crate::locks::Activity;
use crate::side::Side;
use crate::stamp::{Identity, Time};
use crate::temporary::TemporaryFolder;

const VERSION: &str = "sandbox changes 3";
/// Their baselines are migrated as they are read.
const EARLIER_VERSIONS: [&str; 2] = ["sandbox changes 1", "sandbox changes 2"];

/// Where a sandbox's overlays keep their changes.
pub struct Store {
    path: PathBuf,
    /// The host folders that a sandbox holds open, as they were then.
    held: Mutex<Vec<(PathBuf, Identity)>>,
    /// The guards of the sandbox that opened it, by host folder.
    pub(crate) guards: Mutex<HashMap<PathBuf, Record>>,
    write_log: WriteLog,
    /// Removes a temporary store when it is dropped.
    _temporary: Option<TemporaryFolder>,
}

impl Store {
    /// Opens the store in `folder`, creating it if need be. Without a folder, it lasts until it is dropped.
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let store = match folder {
            Some(path) => {
                fs::create_dir_all(path).map_err(failure(path))?;
                Self::at(path)?
            }
            None => {
                let folder = TemporaryFolder::new("sandbox-changes-")?;
                let mut store = Self::at(folder.path())?;
                store._temporary = Some(folder);
                store
            }
        };
        store.upgrade()?;
        Ok(store)
    }

    /// The store in `folder`, if there is one.
    pub(crate) fn existing(folder: &Path) -> Result<Option<Self>> {
        if version(folder)?.is_none() {
            return Ok(None);
        }
        Self::new(Some(folder)).map(Some)
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.canonicalize().map_err(failure(path))?,
            held: Mutex::default(),
            guards: Mutex::default(),
            write_log: WriteLog::default(),
            _temporary: None,
        })
    }

    fn upgrade(&self) -> Result<()> {
        if version(&self.path)? == Some(VERSION) {
            return Ok(());
        }
        let _books = self.lock_books()?;
        let side = Side::open(&self.path).map_err(failure(&self.path))?;
        let line = format!("{VERSION}\n");
        replace_file(&side.0, "version", line.as_bytes()).map_err(failure(&self.path))
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn layers(&self) -> Result<Vec<Layer>> {
        let open =
            |number: u64| Layer::open(self.path.join(number.to_string()), self.write_log.clone());
        (0..).map_while(|number| open(number).transpose()).collect()
    }

    /// The overlay on the canonical path `host`. It is empty at first, unless the folder had one
    /// before it was moved there.
    pub fn layer(&self, host: &Path) -> Result<Layer> {
        self.check_host(host)?;
        let _books = self.lock_books()?;
        let mut layers = self.layers()?;
        if let Some(index) = layers.iter().position(|layer| layer.host() == host) {
            return Ok(layers.swap_remove(index));
        }
        let has_moved = |layer: &Layer| layer.has_moved_to(host) || layer.may_be_copied_to(host);
        if let Some(index) = layers.iter().position(has_moved) {
            layers[index].attach(host)?;
            return Ok(layers.swap_remove(index));
        }
        let path = self.path.join(layers.len().to_string());
        Layer::create(path, host, self.write_log.clone())
    }

    pub(crate) fn check_host(&self, host: &Path) -> Result<()> {
        if !host.is_dir() {
            return Err(Error::InvalidPolicy(format!(
                "an overlay needs a folder, and {} is not one",
                host.display()
            )));
        }
        if host.starts_with(&self.path) {
            return Err(Error::InvalidPolicy(format!(
                "{} lies in {}, where its changes would be kept",
                host.display(),
                self.path.display()
            )));
        }
        Ok(())
    }

    /// Notes that a sandbox keeps the layer's host folder open from call to call.
    pub fn hold(&self, layer: &Layer) -> Result<()> {
        let identity = Identity::at(layer.host()).map_err(failure(layer.host()))?;
        self.release(layer.host());
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.push((layer.host().into(), identity));
        Ok(())
    }

    /// Undoes [`hold`](Self::hold).
    pub fn release(&self, folder: &Path) {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        held.retain(|(host, _)| host != folder);
    }

    /// Commands would see one folder, and their changes be applied to another.
    fn check_held(&self) -> Result<()> {
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        for (host, identity) in held.iter() {
            if Identity::at(host).is_ok_and(|now| now != *identity) {
                return Err(Error::Setup(format!(
                    "{} was replaced by another folder; open the sandbox again",
                    host.display()
                )));
            }
        }
        Ok(())
    }

    /// Runs one call on the overlays. What it changes is compared with the host's files as they are now.
    ///
    /// Calls may overlap, as a host command does with its script. They then count as one.
    pub fn during<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run_call(false, call)
    }

    /// The same for a backend that notes each of its own writes in the [`Layer::write_log`], so that
    /// they need not be searched for. Those of jobs and of overlayfs are found all the same.
    pub fn during_logged<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        // Elsewhere a name is often spelt in another case than the upper folder's.
        self.run_call(cfg!(target_os = "linux"), call)
    }

    fn run_call<T>(&self, is_logged: bool, call: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_held()?;
        let books = self.lock_books_for_call()?;
        let mut censuses: Vec<Taking> = Vec::new();
        let mut logged_since = Vec::new();
        for layer in self.layers()? {
            self.renew_guards(&layer, books.activity)?;
            match books.activity {
                Activity::Idle => censuses.extend(layer.begin_call()?),
                Activity::Jobs => censuses.extend(layer.begin_call_beside_jobs()?),
                Activity::Call => layer.expect_unlogged_writes()?,
            }
            if is_logged && books.activity == Activity::Idle {
                logged_since.push(layer.begin_logging());
            }
        }
        let running = self.share("running")?;
        drop(books);

        let result = call();

        drop(censuses);
        drop(running);
        self.record(&logged_since);
        result
    }

    /// Notes what was changed, unless a call runs, whose end will. `logged_since` has, for each
    /// layer, the start of the call whose writes were logged.
    pub(crate) fn record(&self, logged_since: &[Option<Time>]) {
        let Ok(books) = self.lock_books() else {
            return;
        };
        if books.activity == Activity::Call {
            return;
        }
        let written = self.write_log.take();
        for (number, layer) in self.layers().iter().flatten().enumerate() {
            let since = logged_since.get(number).copied().flatten();
            let logged = since.map(|since| (since, &written));
            // A call's result must reach its caller. A review meets the same failure, and tells of it.
            layer.save_record(books.activity, logged).ok();
        }
    }
}

fn version(folder: &Path) -> Result<Option<&'static str>> {
    let found = match fs::read_to_string(folder.join("version")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found.map_err(failure(folder))?,
    };
    let found = found.trim_end();
    let mut known = EARLIER_VERSIONS.into_iter().chain([VERSION]);
    match known.find(|version| *version == found) {
        Some(version) => Ok(Some(version)),
        None => Err(Error::InvalidState(format!(
            "the changes in {} have the format {found:?}, and this release reads {VERSION:?} and earlier",
            folder.display()
        ))),
    }
}

pub(crate) fn failure(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::io(path.display().to_string(), error)
}
