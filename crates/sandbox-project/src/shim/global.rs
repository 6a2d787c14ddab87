//! Tools that the user installed, whose `#!/usr/bin/env` line leads to a shim.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};

use sandbox_process::environment::host_path;
use sandbox_process::home;

use super::tools;
use super::writable::{Route, Writable};

/// The hook of fish sets this for a line that names an interpreter.
const TYPED_IN_FISH: &str = "SANDBOX_SHIM_TYPED";

/// The kernel reads no more of a `#!` line.
const LONGEST_LINE: u64 = 256;

/// Where the system's package managers install.
const SYSTEM: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/share",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/local/lib",
    "/usr/local/libexec",
    "/usr/local/share",
    "/gnu/store",
    "/home/linuxbrew/.linuxbrew",
    "/nix/store",
    "/snap",
];

/// Where the user's do: a variable that names a folder, that folder's default
/// within home, and the place within it.
const PERSONAL: &[(&str, &str, &str)] = &[
    ("HOME", "", ".local/bin"),
    ("HOME", "", ".gem"),
    ("ASDF_DATA_DIR", ".asdf", "installs"),
    ("BUN_INSTALL", ".bun", "install/global"),
    ("FNM_DIR", ".local/share/fnm", "node-versions"),
    ("MISE_DATA_DIR", ".local/share/mise", "installs"),
    ("NVM_DIR", ".nvm", "versions"),
    ("PNPM_HOME", ".local/share/pnpm", "global"),
    ("PYENV_ROOT", ".pyenv", "versions"),
    ("RBENV_ROOT", ".rbenv", "versions"),
    ("VOLTA_HOME", ".volta", "tools"),
    ("XDG_CONFIG_HOME", ".config", "yarn/global"),
    ("XDG_DATA_HOME", ".local/share", "gem"),
];

/// The script, if `tool ARGUMENTS` is just what its `#!` line would run. With any
/// other option, the interpreter could load more than that script.
pub(super) fn started_by_its_first_line(tool: &str, arguments: &[OsString]) -> Option<Route> {
    let index = arguments
        .iter()
        .position(|word| !word.as_bytes().starts_with(b"-"))?;
    let script = Path::new(&arguments[index]);
    if !script.as_os_str().as_bytes().contains(&b'/') || which::which(script).is_err() {
        return None;
    }

    let line = first_line(script)?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    if !Path::new(words.next()?).ends_with("env") {
        return None;
    }
    let mut words = words.skip_while(|word| *word == "-S" || word.contains('='));
    let interpreter = words.next()?;
    let is_same = interpreter.strip_prefix("-S").unwrap_or(interpreter) == tool
        && arguments[..index].iter().eq(words);
    (is_same && !was_typed(tool, &arguments[0])).then(|| Route::of(script))?
}

/// Whether the interpreter was asked for by name. The kernel leaves no trace of a `#!` line.
fn was_typed(tool: &str, first_argument: &OsString) -> bool {
    // A shell puts the program that it starts here.
    let started = std::env::var_os("_").map(PathBuf::from);
    if started.is_some_and(|path| path.is_absolute() && super::folder::is_shim(&path))
        || std::env::var_os(TYPED_IN_FISH).is_some()
    {
        return true;
    }
    // As in `timeout 9 node X` and `sh -c 'node X'`. A parent that is X itself only starts it again.
    let parent = std::fs::read(format!("/proc/{}/cmdline", parent_id())).unwrap_or_default();
    let words = parent.split(|byte| matches!(byte, b'\0' | b' ')).skip(1);
    let mut pairs = words.clone().zip(words.skip(1));
    pairs.any(|pair| pair == (tool.as_bytes(), first_argument.as_bytes()))
}

/// Whether this call reads nothing of any project, and is meaningful only on the host: it asks where
/// the user's programs go, or makes a new project or virtualenv from the home. It runs in the home.
pub(super) fn is_about_the_home(tool: &str, arguments: &[OsString], writable: &Writable) -> bool {
    let words: Option<Vec<&str>> = arguments.iter().map(|word| word.to_str()).collect();
    match (tool, &words.unwrap_or_default()[..]) {
        ("go", ["env", "GOPATH" | "GOBIN"]) => true,
        (
            "cargo",
            ["new", path] | ["new", "--lib" | "--bin", path] | ["new", path, "--lib" | "--bin"],
        )
        | ("python", ["-m", "venv", path]) => {
            let target = Route::of(path.as_ref());
            std::env::current_dir().ok() == home::folder()
                && !path.starts_with('-')
                && target.is_some_and(|new| !new.target.exists() && !writable.touches(&new))
        }
        _ => false,
    }
}

fn first_line(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    let file = File::open(script).ok()?;
    file.take(LONGEST_LINE).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).lines().next()?.to_owned())
}

/// Whether the user installed this script, where no command could change it.
pub(super) fn is_installed(script: &Route, writable: &Writable) -> bool {
    let on_path = folders_on_path();
    let is_on_path = |step: &Path| on_path.iter().any(|folder| step.parent() == Some(folder));

    let mut places: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
    for (variable, default, within) in PERSONAL {
        let folder = home::configured(variable, default);
        places.extend(folder.and_then(|folder| folder.join(within).canonicalize().ok()));
    }
    let prefixes = on_path.iter().filter_map(|folder| folder.parent());
    places.extend(prefixes.map(|prefix| prefix.join("lib/node_modules")));
    let is_in_place = |step: &Path| places.iter().any(|place| step.starts_with(place));

    // A link such as `/bin` is only on the way, and says nothing about the script.
    let mut names = script.steps().filter(|step| step.is_file());
    names.any(|name| is_on_path(name) || is_in_place(name)) && !writable.touches(script)
}

/// Canonical, and without those that belong to a project.
fn folders_on_path() -> Vec<PathBuf> {
    let mut entries = host_path();
    entries.retain(|entry| entry.is_absolute());
    let folders = entries.iter().filter_map(|entry| entry.canonicalize().ok());
    folders
        .filter(|folder| !folder.ends_with("node_modules/.bin"))
        .filter(|folder| !super::search::is_of_virtualenv(folder))
        .collect()
}

/// The package manager that this script is, such as `npm` for `/usr/bin/npm`.
pub(super) fn manager_of_script(script: &Route, writable: &Writable) -> Option<&'static str> {
    let mut names = script.steps().filter(|step| step.is_file());
    let manager = names.find_map(|path| {
        let name = path.file_name()?.to_str()?;
        let mut endings = ["-cli.js", ".js", ".cjs", ".mjs"].into_iter();
        let stem = endings.find_map(|ending| name.strip_suffix(ending));
        tools::usual_name(stem.unwrap_or(name)).filter(|tool| !tools::is_interpreter(tool))
    })?;
    // A project's own `npm.js` is just a script.
    let is_package = |folder: &Path| {
        let mut packages = [manager, "npm", "pnpm", "corepack"].into_iter();
        packages.any(|package| folder.ends_with(Path::new("node_modules").join(package)))
            || folder.ends_with(".yarn/releases")
    };
    let is_real = script.target.ancestors().any(is_package) || is_installed(script, writable);
    is_real.then_some(manager)
}
