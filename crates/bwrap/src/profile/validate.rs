//! Checks a builder's settings, and turns them into a profile.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use sandbox_process::environment::{
    self, MARKER, Variables, ordinary_host_variables, path_variable, variable,
};
use sandbox_process::seccomp::Filter;
use sandbox_process::{Layout, Node, Reason};

use super::{Bind, Builder, Parts, Preset, Profile, TmpBacking, options, presets};
use crate::Error;

impl Builder {
    /// Checks every path and variable, and computes bubblewrap's arguments.
    pub fn build(self) -> Result<Profile, Error> {
        let mut layout = presets::system(self.preset, self.network)?;
        let path = presets::search_path(self.preset, &mut layout);
        let mut tree = Tree {
            layout,
            taken: BTreeSet::new(),
        };
        let places = self.place_folders(&mut tree)?;
        self.place_extras(&mut tree, &places)?;
        let mut layout = tree.layout;
        layout.make_room()?;
        layout.refuse_links()?;

        let shell = find_shell(&layout, &path)?;
        let generated = presets::generated_files(&layout, &places.home, &shell);
        Ok(Profile(Arc::new(Parts {
            preset: self.preset,
            variables: self.variables(&places, &path, &shell)?,
            options: options(
                &layout,
                &generated,
                super::OwnNamespaces::alone(self.network),
                "/dev/null".as_ref(),
            ),
            bubblewrap: find_bubblewrap(&layout),
            filter: Filter::shared()?.to_bytes(),
            network: self.network,
            workspace: places.workspace,
            home: places.home,
            layout,
            generated,
            shell,
        })))
    }

    fn place_folders(&self, tree: &mut Tree) -> Result<Places, Error> {
        let workspace = folder("workspace", &self.workspace)?;
        let (home, cache) = (
            folder("home", &self.home.source)?,
            folder("cache root", &self.cache.source)?,
        );
        let tmp = match (&self.tmp, self.preset) {
            (Some(TmpBacking::BindHost(host)), _) => Node::writable(folder("tmp folder", host)?),
            (None, Preset::TrustedMaintenance) => Node::writable(subfolder(&cache, "tmp")?),
            (Some(TmpBacking::Tmpfs) | None, _) => Node::Tmpfs,
        };
        tree.layout.set("/tmp", tmp, Reason::Private);
        for name in ["cache", "state"] {
            subfolder(&cache, name)?;
        }
        let destination = self
            .workspace_destination
            .as_ref()
            .unwrap_or(&workspace)
            .clone();
        let workspace = Node::Bind {
            source: workspace,
            writable: self.workspace_writable,
        };
        Ok(Places {
            workspace: tree.add(
                "workspace destination",
                &destination,
                workspace,
                Reason::Workspace,
            )?,
            home: tree.add(
                "home destination",
                &self.home.destination,
                Node::writable(home),
                Reason::Private,
            )?,
            cache: tree.add(
                "cache destination",
                &self.cache.destination,
                Node::writable(cache),
                Reason::Private,
            )?,
        })
    }

    fn place_extras(&self, tree: &mut Tree, places: &Places) -> Result<(), Error> {
        for (mounts, writable) in [
            (&self.read_only_mounts, false),
            (&self.writable_mounts, true),
        ] {
            for Bind {
                source,
                destination,
            } in mounts
            {
                let node = Node::Bind {
                    source: canonical("mount", source)?,
                    writable,
                };
                tree.add("mount destination", destination, node, Reason::Mount)?;
            }
        }
        for folder in &self.tmpfs_overlays {
            tree.add("tmpfs overlay", folder, Node::Tmpfs, Reason::Private)?;
        }
        for Bind {
            source,
            destination,
        } in &self.file_overlays
        {
            let file = canonical("file overlay", source)?;
            if file.is_dir() {
                return Err(invalid("file overlay", source, "it is a folder"));
            }
            tree.add(
                "file overlay destination",
                destination,
                Node::read_only(file),
                Reason::Mount,
            )?;
        }
        for symlink in &self.symlinks {
            if symlink.target.as_os_str().is_empty() || has_nul(&symlink.target) {
                return Err(invalid(
                    "symlink target",
                    &symlink.target,
                    "it is empty or holds a NUL byte",
                ));
            }
            tree.add(
                "symlink",
                &symlink.link,
                Node::Symlink(symlink.target.clone()),
                Reason::Mount,
            )?;
        }
        for Bind {
            source,
            destination,
        } in &self.credential_files
        {
            let file = source.canonicalize().ok().filter(|file| file.is_file());
            let file = file.ok_or_else(|| Error::CredentialNotAFile(source.clone()))?;
            let is_within = |folder: &PathBuf| {
                normalise(destination)
                    .parent()
                    .is_some_and(|parent| parent.starts_with(folder))
            };
            if !destination.is_absolute()
                || ![&places.home, &places.workspace, &places.cache]
                    .into_iter()
                    .any(is_within)
            {
                return Err(Error::CredentialDestination(destination.clone()));
            }
            tree.add(
                "credential destination",
                destination,
                Node::read_only(file),
                Reason::Private,
            )?;
        }
        Ok(())
    }

    fn variables(
        &self,
        places: &Places,
        path: &[PathBuf],
        shell: &Path,
    ) -> Result<Variables, Error> {
        let mut variables = environment::defaults();
        variables.extend([variable("LANG", "C.UTF-8"), variable("SHELL", shell)]);
        if self.preset == Preset::PublicBot {
            variables.extend([
                variable("USER", presets::USER),
                variable("LOGNAME", presets::USER),
            ]);
        }
        if self.host_env {
            variables.extend(
                ordinary_host_variables()
                    .into_iter()
                    .filter(|(name, _)| !name.starts_with(b"XDG_")),
            );
        }
        variables.extend([
            path_variable(path.iter().map(PathBuf::as_path)),
            variable("HOME", &places.home),
            variable("TMPDIR", "/tmp"),
            variable("XDG_CACHE_HOME", places.cache.join("cache")),
            variable("XDG_STATE_HOME", places.cache.join("state")),
            variable(MARKER, "bwrap"),
        ]);
        for (name, value) in &self.env {
            if name.is_empty() || name.as_bytes().contains(&b'=') || has_nul(name) || has_nul(value)
            {
                return Err(Error::InvalidVariable(name.to_string_lossy().into_owned()));
            }
            variables.insert(name.clone().into_vec(), value.clone().into_vec());
        }
        Ok(variables)
    }
}

/// Where commands see the three folders.
struct Places {
    workspace: PathBuf,
    home: PathBuf,
    cache: PathBuf,
}

struct Tree {
    layout: Layout,
    /// The destinations that settings have claimed. A preset's own entries give way to them.
    taken: BTreeSet<PathBuf>,
}

impl Tree {
    fn add(
        &mut self,
        role: &'static str,
        destination: &Path,
        node: Node,
        reason: Reason,
    ) -> Result<PathBuf, Error> {
        let guest = normalise(destination);
        if !destination.is_absolute() || guest.parent().is_none() || has_nul(destination) {
            return Err(invalid(
                role,
                destination,
                "it must be an absolute path below `/`",
            ));
        }
        if !self.taken.insert(guest.clone()) {
            return Err(invalid(
                role,
                destination,
                "something else is mounted there",
            ));
        }
        self.layout.set(&guest, node, reason);
        Ok(guest)
    }
}

/// `path` without `.` and `..`, by its text alone.
pub(super) fn normalise(path: &Path) -> PathBuf {
    path.components()
        .fold(PathBuf::new(), |mut normal, component| {
            match component {
                Component::ParentDir => drop(normal.pop()),
                other => normal.push(other),
            }
            normal
        })
}

fn has_nul(text: impl AsRef<std::ffi::OsStr>) -> bool {
    text.as_ref().as_bytes().contains(&0)
}

fn invalid(role: &'static str, path: &Path, problem: impl ToString) -> Error {
    Error::InvalidPath {
        role,
        path: path.to_owned(),
        problem: problem.to_string(),
    }
}

fn canonical(role: &'static str, path: &Path) -> Result<PathBuf, Error> {
    path.canonicalize()
        .map_err(|error| invalid(role, path, error))
}

fn folder(role: &'static str, path: &Path) -> Result<PathBuf, Error> {
    Some(canonical(role, path)?)
        .filter(|real| real.is_dir())
        .ok_or_else(|| invalid(role, path, "it is not a folder"))
}

fn subfolder(cache_root: &Path, name: &str) -> Result<PathBuf, Error> {
    let path = cache_root.join(name);
    fs::create_dir_all(&path).map_err(|error| invalid("cache folder", &path, error))?;
    Ok(path)
}

/// A bash that commands can see, or else such an sh.
fn find_shell(layout: &Layout, path: &[PathBuf]) -> Result<PathBuf, Error> {
    let folders = ["/usr/bin", "/bin"]
        .map(PathBuf::from)
        .into_iter()
        .chain(path.iter().cloned());
    let folders: Vec<PathBuf> = folders
        .filter_map(|folder| folder.canonicalize().ok())
        .collect();
    let shows_unchanged =
        |path: &Path| layout.host_path(path).as_deref() == Some(path) && !layout.is_writable(path);
    let is_visible = |shell: &PathBuf| {
        shows_unchanged(shell)
            && shell
                .canonicalize()
                .is_ok_and(|real| shows_unchanged(&real))
    };
    let mut candidates = ["bash", "sh"]
        .into_iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    candidates
        .find(is_visible)
        .ok_or_else(|| Error::Setup("neither bash nor sh is visible in the sandbox".into()))
}

/// Never one that a sandboxed command could have written, as it runs outside the sandbox.
fn find_bubblewrap(layout: &Layout) -> Option<PathBuf> {
    let is_writable = |path: &Path| {
        layout
            .guest_paths(path)
            .iter()
            .any(|guest| layout.is_writable(guest))
    };
    let is_safe = |path: &PathBuf| {
        path.ancestors()
            .all(|step| step.canonicalize().is_ok_and(|real| !is_writable(&real)))
    };
    let search_path = std::env::join_paths(environment::host_path()).ok();
    which::which_in_global("bwrap", search_path)
        .ok()?
        .filter(|path| path.is_absolute())
        .find(is_safe)
}
