//! No command can change a runtime in a folder of the embedder's choice.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox::python::PythonRuntime;
use sandbox::{Access, Backend, Builder, Config, Handle, Mount, Permissions, Sandbox};
use tempfile::TempDir;

use crate::{assert_mentions, open, printed};

/// Each changes what `$1/python` holds or is. None names the runtime's own file, whose name is guarded too.
const CHANGES: [&str; 5] = [
    "echo x > $1/python/beside",
    "echo x > $1/python/new",
    "rm $1/python/beside",
    "mv $1/python $1/moved",
    "mv $1 $1.moved",
];

/// A project with a runtime's folder at `kept/python`, and one just like it at `plain/python`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for folder in ["kept/python", "plain/python"] {
            fs::create_dir_all(project.path(folder)).unwrap();
            fs::write(project.path(folder).join("beside"), "old").unwrap();
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn config(&self, backend: Backend, access: Access) -> Config {
        Config::new()
            .backend(backend)
            .workspace(self.0.path(), access)
    }

    fn open(&self, config: Config) -> sandbox::Result<Handle> {
        let runtime = PythonRuntime::at(self.path("kept/python"));
        Builder::new(config, Permissions::all())
            .python(runtime)
            .open()
    }

    fn is_intact(&self, folder: &str) -> bool {
        let folder = self.path(folder).join("python");
        let is_old = fs::read(folder.join("beside")).is_ok_and(|content| content == b"old");
        is_old && folder.read_dir().unwrap().count() == 1
    }
}

fn the_folder_cannot_be_changed(backend: Backend, access: Access) {
    for change in CHANGES {
        let project = Project::new();
        let mut sandbox = project.open(project.config(backend, access)).unwrap();
        sandbox
            .exec(&format!("set plain; {change}; set kept; {change}"))
            .unwrap();
        if access == Access::Overlay {
            sandbox.changes().unwrap().apply_all().unwrap();
        }
        assert!(project.is_intact("kept"), "{backend}: {change}");
        assert!(!project.is_intact("plain"), "{backend}: {change}");
    }
}

fn a_runtime_that_it_was_not_told_of_is_kept(backend: Backend) {
    let project = Project::new();
    let file = project.path("kept/python/python.runtime");
    fs::write(&file, "code").unwrap();
    let script = "cd kept/python; echo x > python.runtime; rm -f python.runtime; echo x > beside";
    open(project.config(backend, Access::ReadWrite))
        .exec(script)
        .unwrap();
    assert_eq!(fs::read(file).unwrap(), b"code");
    assert!(!project.is_intact("kept"));
}

#[test]
fn on_the_virtual_backend() {
    the_folder_cannot_be_changed(Backend::Virtual, Access::ReadWrite);
    the_folder_cannot_be_changed(Backend::Virtual, Access::Overlay);
    a_runtime_that_it_was_not_told_of_is_kept(Backend::Virtual);
}

#[test(needs = [LANDLOCK, BWRAP, OVERLAYS])]
fn on_the_linux_backends() {
    for backend in [Backend::Landlock, Backend::Bwrap] {
        the_folder_cannot_be_changed(backend, Access::ReadWrite);
        the_folder_cannot_be_changed(backend, Access::Overlay);
        a_runtime_that_it_was_not_told_of_is_kept(backend);
    }
}

#[test(needs = [LANDLOCK])]
fn by_a_host_command() {
    let project = Project::new();
    let config = project.config(Backend::Virtual, Access::ReadWrite);
    let mut sandbox = project.open(config.host_command("touch")).unwrap();
    sandbox
        .exec("touch kept/python/new plain/python/new")
        .unwrap();
    assert!(project.is_intact("kept") && !project.is_intact("plain"));
}

#[test]
fn no_grant_or_mount_uncovers_it() {
    let project = Project::new();
    let grants: [fn(&Path) -> Config; 4] = [
        |folder| Config::new().allow_write(folder),
        |folder| Config::new().allow_write(folder.join("beside")),
        |folder| Config::new().mount(folder.join("beside"), "/file", Access::ReadWrite),
        |folder| Config::new().workspace(folder, Access::Overlay),
    ];
    for grant in grants {
        let refusal = project.open(grant(&project.path("kept/python")));
        assert_mentions(refusal.unwrap_err(), "cannot be granted");
        project.open(grant(&project.path("plain/python"))).unwrap();
    }

    let mut sandbox = project.open(Config::new()).unwrap();
    let mount = |name| Mount::new(project.path(name), "/later", Access::ReadWrite);
    assert!(sandbox.add_mount(mount("kept/python")).is_err());
    sandbox.add_mount(mount(".")).unwrap();
    printed(
        &mut sandbox,
        "cd /later; ! touch kept/python/new && touch plain/python/new",
    );
    assert!(project.is_intact("kept"));
}

#[test]
fn changes_made_before_the_runtime_was_there_do_not_reach_it() {
    let project = Project::new();
    let session = tempfile::tempdir().unwrap();
    let config = project.config(Backend::Virtual, Access::Overlay);
    let config = config.session(session.path());
    printed(&mut open(config.clone()), "touch {kept,plain}/python/new");

    let changes = project.open(config).unwrap().changes().unwrap();
    // It may refuse that one change, or fail.
    let _ = changes.apply_all();
    assert!(project.is_intact("kept") && !project.is_intact("plain"));
}
