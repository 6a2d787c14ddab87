//! Deciding how one call of a shim runs.

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::parent_id;
use std::path::{Path, PathBuf};
use std::process::{self, Command};

use sandbox_core::{Error, Remedy, Result};
use sandbox_process::environment::path_variable;
use sandbox_process::{home, seccomp};

use super::arguments::{self, NamedFile, Target};
use super::named_files::{self, Verdict};
use super::pipes::Pipes;
use super::writable::{Route, Writable};
use super::{folder, global, is_bypassed, is_inside_sandbox, search, tools};

/// Holds `CALL:PROCESS:COUNT`: how many interpreters this very call has tried.
const TRIED: &str = "SANDBOX_SHIM_TRIED";

/// How one call of a shim runs.
#[derive(Debug)]
pub enum Plan {
    /// In a new sandbox.
    Confined(Confined),
    /// With no new sandbox.
    Direct(Command, Reason),
    /// Not at all, since `PATH` has only the shim.
    Absent,
}

/// Why a tool gets no new sandbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It is in one already.
    Inside,
    /// The variable that says so is set, although it is in none.
    FalseMark,
    /// The user set [`BYPASS`](super::BYPASS).
    Bypass,
    /// It is a tool that the user installed, or its interpreter, and no command could have changed it.
    GlobalTool,
}

/// What to run in the sandbox, and what it needs there.
#[derive(Debug)]
#[non_exhaustive]
pub struct Confined {
    /// The real tool.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The usual name of what runs: `pip` for `pip3` and for `python -m pip`.
    pub tool: String,
    /// The workspace.
    pub project: Option<PathBuf>,
    /// The files outside it that the arguments name, and that are to be readable.
    pub readable: Vec<PathBuf>,
    /// Those that only the user's own grant may show, each with that grant if there is one.
    pub withheld: Vec<(PathBuf, Option<Remedy>)>,
    /// Whether the script was started as a program, from outside the project.
    pub is_foreign_program: bool,
    /// The named pipes that stand for `<(COMMAND)` in the arguments. They must be readable.
    pub pipes: Vec<PathBuf>,
    _relays: Pipes,
}

impl Plan {
    /// The plan for `name ARGUMENTS` in the current folder.
    pub fn new(name: &str, arguments: &[OsString]) -> Result<Self> {
        let Ok(program) = search::real_tool(name) else {
            return Ok(Self::Absent);
        };
        if is_inside_sandbox() {
            let reason = if seccomp::is_in_force() {
                Reason::Inside
            } else {
                Reason::FalseMark
            };
            return Ok(Self::Direct(without_shims(&program, arguments), reason));
        }
        if is_bypassed() {
            return Ok(Self::Direct(
                without_shims(&program, arguments),
                Reason::Bypass,
            ));
        }

        // A folder that was deleted is in no project.
        let project = match env::current_dir() {
            Ok(here) => crate::root::find(&here)?,
            Err(_) => None,
        };
        let writable = Writable::new(project.as_deref())?;
        let usual = tools::usual_name(name).unwrap_or(name);
        let is_users_own = || Route::of(&program).is_some_and(|route| !writable.touches(&route));
        // Such a name has a shim only as a program of a virtualenv, which may be no project's.
        if tools::usual_name(name).is_none() && is_users_own() {
            let mut command = Command::new(&program);
            command.args(arguments);
            return Ok(Self::Direct(command, Reason::GlobalTool));
        }
        if global::is_about_the_home(usual, arguments, &writable)
            && is_users_own()
            && let Some(home) = home::folder()
        {
            let mut command = without_shims(&program, arguments);
            command.current_dir(home).env_remove("PYTHONPATH");
            return Ok(Self::Direct(command, Reason::GlobalTool));
        }
        let (tool, start) = what_runs(usual, arguments, &writable);

        let mut started = None;
        if tool == usual && (tools::is_interpreter(tool) || tool == "bun") {
            started = global::started_by_its_first_line(name, arguments);
        }
        if let Some(script) = &started
            && global::is_installed(script, &writable)
        {
            let command = for_global_tool(name, arguments, &writable)?;
            return Ok(Self::Direct(command, Reason::GlobalTool));
        }

        let mut passed = arguments.to_vec();
        let mut relays = Pipes::default();
        let pipes = relays.replace_in(&mut passed)?;
        let mut confined = Confined {
            program,
            arguments: passed,
            tool: tool.to_owned(),
            project,
            readable: Vec::new(),
            withheld: Vec::new(),
            is_foreign_program: false,
            pipes,
            _relays: relays,
        };
        if only_tells_its_version(&confined, &writable) {
            confined.project = None;
        }
        let mut files = arguments::named_files(usual, arguments, 0);
        if tool != usual {
            files.extend(arguments::named_files(tool, arguments, start));
        }
        for file in &files {
            confined.add_file(file, &writable)?;
        }
        confined.is_foreign_program = started.is_some() && !confined.readable.is_empty();
        Ok(Self::Confined(confined))
    }
}

/// With the shims off `PATH`, nothing that it starts can come back to one.
fn without_shims(program: &Path, arguments: &[OsString]) -> Command {
    let entries = search::path_without_shims();
    let (_, path) = path_variable(entries.iter().map(PathBuf::as_path));
    let mut command = Command::new(program);
    command.args(arguments);
    command.env("PATH", OsStr::from_bytes(&path));
    command
}

impl Confined {
    /// Whether it runs code of the user's in a folder that shows empty, where it may find nothing
    /// and still succeed.
    pub fn may_miss_files(&self) -> bool {
        self.project.is_none() && tools::is_interpreter(&self.tool) && !self.asks_for_version()
    }

    fn asks_for_version(&self) -> bool {
        match (self.tool.as_str(), &self.arguments[..]) {
            ("python", [only]) => only == "--version" || only == "-V",
            ("node" | "ruby", [only]) => only == "--version" || only == "-v",
            _ => false,
        }
    }

    fn add_file(&mut self, file: &NamedFile<'_>, writable: &Writable) -> Result<()> {
        match named_files::judge(file, self.project.as_deref(), writable)? {
            Verdict::Leave => {}
            Verdict::Withhold(path, remedy) => self.withheld.push((path, remedy)),
            Verdict::Show(path) => {
                let argument = &mut self.arguments[file.index];
                *argument = named_files::argument_for(argument, file, &path);
                self.readable.push(path);
            }
        }
        Ok(())
    }
}

/// The tool that does the work, and the index of its own first argument.
fn what_runs<'a>(tool: &'a str, arguments: &[OsString], writable: &Writable) -> (&'a str, usize) {
    if !tools::is_interpreter(tool) {
        // A virtualenv's `pdm` is the same as `python -m pdm`.
        let manager = arguments::manager_of_module("python", tool.as_bytes());
        return (manager.unwrap_or(tool), 0);
    }
    let manager = match arguments::target(tool, arguments) {
        Target::Named(module, start) => {
            arguments::manager_of_module(tool, module).map(|manager| (manager, start))
        }
        Target::Script(index) => Route::of(arguments[index].as_ref())
            .and_then(|script| global::manager_of_script(&script, writable))
            .map(|manager| (manager, index + 1)),
        Target::Inline => None,
    };
    manager.unwrap_or((tool, 0))
}

/// A prompt asks this all the time. Without the project it is quick however large
/// that is, and its lock cannot get in the way.
fn only_tells_its_version(confined: &Confined, writable: &Writable) -> bool {
    let is_independent = |route: Route| !writable.touches(&route) && !is_wrapper(&route.target);
    confined.asks_for_version() && Route::of(&confined.program).is_some_and(is_independent)
}

/// Whether this canonical program only chooses another, as a version manager's does.
fn is_wrapper(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    tools::usual_name(&name).is_none() || folder::starts_with(program, b"#!")
}

/// The shims stay on `PATH`, so that a package manager which the tool starts is
/// confined. A version manager that is told to use the system's interpreter then
/// finds the shim again, which goes on to the next one.
fn for_global_tool(name: &str, arguments: &[OsString], writable: &Writable) -> Result<Command> {
    let mut hasher = DefaultHasher::new();
    (name, arguments).hash(&mut hasher);
    let call = hasher.finish();
    let noted = env::var(TRIED).unwrap_or_default();
    let count_for = |process: u32| noted.strip_prefix(&format!("{call}:{process}:"));
    let count = count_for(process::id()).or_else(|| count_for(parent_id()));
    let tried: usize = count.and_then(|count| count.parse().ok()).unwrap_or(0);

    // A virtualenv's interpreter would run what a command has put in that virtualenv.
    let mut interpreters = search::real_tools(name).filter_map(|program| {
        let route = Route::of(&program).filter(|route| !writable.touches(route))?;
        Some((program, route))
    });
    let Some((program, route)) = interpreters.nth(tried) else {
        return Err(Error::InvalidRequest(format!(
            "a tool that you installed needs {name}, and PATH has none that sandboxed commands cannot change"
        )));
    };
    let mut command = Command::new(program);
    command.args(arguments);
    if is_wrapper(&route.target) {
        command.env(TRIED, format!("{call}:{}:{}", process::id(), tried + 1));
    } else {
        command.env_remove(TRIED);
    }
    Ok(command)
}
