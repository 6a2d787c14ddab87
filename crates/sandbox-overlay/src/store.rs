//! The folder that holds a sandbox's overlays: `version`, the lock `running`, and one numbered [`Layer`] for each host folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result};

use crate::layer::Layer;
use crate::side::Side;
use crate::temporary::TemporaryFolder;

const VERSION: &str = "sandbox changes 1";

/// Where a sandbox's overlays keep their changes.
pub struct Store {
    path: PathBuf,
    /// Removes a temporary store when it is dropped.
    _temporary: Option<TemporaryFolder>,
}

impl Store {
    /// Opens the store in `folder`, creating it if need be. Without a folder, it lasts until it is dropped.
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let store = match folder {
            Some(path) => fs::create_dir_all(path)
                .and_then(|()| Self::at(path))
                .map_err(failure(path))?,
            None => {
                let folder = TemporaryFolder::new("sandbox-changes-")?;
                Self {
                    path: folder.path().into(),
                    _temporary: Some(folder),
                }
            }
        };
        if !store.has_version()? {
            let side = Side::open(&store.path).map_err(failure(&store.path))?;
            crate::layer::replace_file(&side.0, "version", format!("{VERSION}\n").as_bytes())
                .map_err(failure(&store.path))?;
        }
        Ok(store)
    }

    fn at(path: &Path) -> std::io::Result<Self> {
        Ok(Self {
            path: path.canonicalize()?,
            _temporary: None,
        })
    }

    /// The layers in `folder`. There are none if it is missing.
    pub(crate) fn layers_in(folder: &Path) -> Result<Vec<Layer>> {
        let store = Self {
            path: folder.into(),
            _temporary: None,
        };
        if store.has_version()? {
            Self::at(folder).map_err(failure(folder))?.layers()
        } else {
            Ok(Vec::new())
        }
    }

    fn has_version(&self) -> Result<bool> {
        match fs::read_to_string(self.path.join("version")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(failure(&self.path)(error)),
            Ok(version) if version.trim_end() == VERSION => Ok(true),
            Ok(version) => Err(Error::InvalidState(format!(
                "the changes in {} have the format {:?}, and this release reads {VERSION:?}",
                self.path.display(),
                version.trim_end()
            ))),
        }
    }

    /// Its folder.
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn layers(&self) -> Result<Vec<Layer>> {
        (0..)
            .map_while(|number| Layer::open(self.path.join(number.to_string())).transpose())
            .collect()
    }

    /// The overlay on the canonical path `host`, which is empty at first.
    pub fn layer(&self, host: &Path) -> Result<Layer> {
        if !host.is_dir() {
            return Err(Error::InvalidPolicy(format!(
                "an overlay needs a folder, and {} is not one",
                host.display()
            )));
        }
        if host.starts_with(&self.path) {
            let (host, store) = (host.display(), self.path.display());
            return Err(Error::InvalidPolicy(format!(
                "{host} lies in {store}, where its changes would be kept"
            )));
        }
        let mut layers = self.layers()?;
        match layers.iter().position(|layer| layer.host() == host) {
            Some(index) => Ok(layers.swap_remove(index)),
            None => Layer::create(self.path.join(layers.len().to_string()), host),
        }
    }

    /// Runs one call on the overlays. What it changes is compared with the host's files as they are now.
    ///
    /// Calls may overlap, as a host command does with its script. They then count as one.
    pub fn during<T>(&self, call: impl FnOnce() -> Result<T>) -> Result<T> {
        let open = || {
            fs::File::create(self.path.join("running"))
                .map(Lock)
                .map_err(failure(&self.path))
        };
        let if_alone = |step: fn(&Layer) -> Result<()>| {
            let running = open()?;
            if running.0.try_lock().is_ok() {
                self.layers()?.iter().try_for_each(step)
            } else {
                Ok(())
            }
        };
        if_alone(Layer::begin_call)?;
        let running = open()?;
        running.0.lock_shared().map_err(failure(&self.path))?;
        let result = call();
        drop(running);
        if_alone(Layer::end_call).and(result)
    }
}

/// Closing alone would leave the file locked while a forked child shares its descriptor.
struct Lock(fs::File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Windows gives an error if it was not locked.
        self.0.unlock().ok();
    }
}

pub(crate) fn failure(path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::io(path.display().to_string(), error)
}
