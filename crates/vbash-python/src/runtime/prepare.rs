//! Making a runtime of the unpacked archive.
//!
//! CPython does its own part of the work, in sandboxes that are made for that.

use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use sandbox_core::{CancelHandle, Io, Limits, Sink, Stdin};
use vbash_kernel::{Call, Errno, Identity, KernelSetup, Machine, Outcome, Process, Programs};

use super::archive::{Files, Unpacked};
use super::file::{self, Parts, Recipe, Stored};
use super::standard_library::{FOLDER, StandardLibrary};
use super::{RuntimeError, Stage};
use crate::engine::{self, Halt, Image, Interpreter, Program};
use crate::link::{self, Symbols};
use crate::system::{self, System};
use crate::{GUEST_FILES, start};

/// Each needs some 50 MB.
const MAX_THREADS: usize = 4;
/// The script that makes the bytecode.
const COMPILER: &str = "_vbash/compile_library.py";

/// What is still right of an `earlier` runtime is taken over, so that an upgrade is quick.
pub(super) fn prepare(
    unpacked: Unpacked,
    earlier: Option<&Stored>,
    progress: &mut dyn FnMut(Stage),
) -> Result<Parts, RuntimeError> {
    progress(Stage::Compiling);
    let engine = engine::engine()?;
    let recipe = Recipe::current(&engine);
    let linked = link::link(&unpacked.libraries, &system::hooks(), engine::EXPORTS)?;
    let code = match earlier.and_then(|earlier| earlier.code_for(recipe)) {
        Some(code) => code.to_vec(),
        None => engine.precompile_module(&linked.module)?,
    };

    progress(Stage::Library);
    let mut files = unpacked.standard_library;
    for &(path, text) in GUEST_FILES {
        files.insert(path.into(), text.into());
    }
    if let Some(earlier) = earlier {
        take_over_bytecode(&mut files, &earlier.library());
    }
    let mut workshop = Workshop {
        program: file::load_code(&engine, &code)?,
        symbols: linked.symbols,
        library: StandardLibrary::new(&files),
    };
    let cold = workshop.run(&linked.memory, |interpreter, _| {
        interpreter.set_up()?;
        Ok(interpreter.save_memory())
    })?;
    let mut bytecode = workshop.compile_missing(&cold, &files)?;
    files.append(&mut bytecode);
    workshop.library = StandardLibrary::new(&files);

    progress(Stage::Starting);
    let warm = workshop.run(&cold, |interpreter, _| {
        interpreter.initialize(&[start::PROGRAM.into(), "-s".into()])?;
        interpreter.warm_up()?;
        Ok(interpreter.save_memory())
    })?;
    Ok(Parts {
        recipe,
        symbols: linked.symbols,
        code,
        cold,
        warm,
        library: workshop.library,
    })
}

/// The path of each source file, with that of its bytecode.
fn sources(files: &Files) -> Vec<(String, String)> {
    let with_bytecode = |path: &String| {
        let module = path.strip_suffix(".py")?;
        let (folder, name) = module.split_at(module.rfind('/').map_or(0, |slash| slash + 1));
        let bytecode = format!("{folder}__pycache__/{name}.cpython-314.pyc");
        Some((path.clone(), bytecode))
    };
    files.keys().filter_map(with_bytecode).collect()
}

fn take_over_bytecode(files: &mut Files, earlier: &StandardLibrary) {
    if earlier.content(COMPILER) != files.get(COMPILER).map(Vec::as_slice) {
        return;
    }
    for (source, bytecode) in sources(files) {
        if earlier.content(&source) == Some(&files[&source])
            && let Some(content) = earlier.content(&bytecode)
        {
            files.insert(bytecode, content.to_vec());
        }
    }
}

struct Workshop {
    program: Program,
    symbols: Symbols,
    library: StandardLibrary,
}

impl Workshop {
    /// The bytecode that `files` lacks.
    fn compile_missing(&self, cold: &[u8], files: &Files) -> Result<Files, RuntimeError> {
        let mut missing = sources(files);
        missing.retain(|(_, bytecode)| !files.contains_key(bytecode));
        let threads = thread::available_parallelism().map_or(1, NonZero::get);
        let share = missing.len().div_ceil(threads.min(MAX_THREADS)).max(1);
        thread::scope(|scope| {
            let start = |sources| scope.spawn(move || self.compile(cold, sources));
            let workers: Vec<_> = missing.chunks(share).map(start).collect();
            let mut compiled = Files::new();
            for worker in workers {
                let result = worker.join();
                compiled.extend(result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            Ok(compiled)
        })
    }

    fn compile(&self, cold: &[u8], sources: &[(String, String)]) -> Result<Files, RuntimeError> {
        let script = format!("{FOLDER}/{COMPILER}");
        let mut argv: Vec<Vec<u8>> = vec![start::PROGRAM.into(), "-IS".into(), script.into()];
        for (source, _) in sources {
            argv.push(format!("{FOLDER}/{source}").into());
        }
        self.run(cold, |interpreter, process| {
            interpreter.initialize(&argv)?;
            match interpreter.run_main() {
                Err(Halt::Exited(0)) => {}
                other => other?,
            }
            let mut compiled = Files::new();
            for (number, (_, bytecode)) in sources.iter().enumerate() {
                let content = process.read_file(number.to_string().as_bytes())?;
                compiled.insert(bytecode.clone(), content.to_vec());
            }
            Ok(compiled)
        })
    }

    /// Runs `work` on an interpreter that starts from `memory`, in a sandbox of its own.
    fn run<T>(
        &self,
        memory: &[u8],
        work: impl FnOnce(&mut Interpreter, &Process) -> Result<T, Halt>,
    ) -> Result<T, RuntimeError> {
        let image = Image {
            bytes: memory,
            file: None,
        };
        let body = |process: &Process| {
            process.set_environment(start::SAVED_ENVIRONMENT.into_iter().collect());
            let system = System::new(process, self.symbols, &self.library);
            let interpreter = Interpreter::new(&self.program, &image, system);
            Ok(interpreter.and_then(|mut interpreter| work(&mut interpreter, process)))
        };
        let mut complaints = Vec::new();
        let reason = match in_new_sandbox(body, &mut complaints) {
            Ok(Outcome::Returned(Ok(Ok(result)))) => return Ok(result),
            Ok(Outcome::Returned(Ok(Err(Halt::Exited(status))))) => format!("status {status}"),
            Ok(Outcome::Returned(Ok(Err(Halt::Replaced(_))))) => "it started a program".into(),
            Ok(Outcome::Returned(Ok(Err(Halt::Crashed(error))))) => format!("{error:#}"),
            Ok(Outcome::Returned(Ok(Err(Halt::Kernel(error))) | Err(error))) => error.to_string(),
            Ok(Outcome::Ended(exit)) => exit.to_string(),
            Err(error) => error.to_string(),
        };
        let complaints = String::from_utf8_lossy(&complaints);
        let message = format!("{reason}\n{complaints}");
        Err(RuntimeError::Preparation(message.trim_end().into()))
    }
}

fn in_new_sandbox<T>(
    body: impl FnOnce(&Process) -> vbash_kernel::Result<T>,
    stderr: &mut Vec<u8>,
) -> sandbox_core::Result<Outcome<T>> {
    let identity = Identity {
        user: "sandbox".into(),
        hostname: "sandbox".into(),
    };
    let setup = KernelSetup {
        limits: Limits::default(),
        programs: Arc::new(NoPrograms),
        kept_bytes: 0,
    };
    let call = Call {
        time_limit: None,
        cancel: CancelHandle::new(),
        io: Io::new(Stdin::Empty, Sink::Discard, Sink::Writer(stderr)),
    };
    let report = Machine::new(identity, None).run(setup, call, body)?;
    Ok(report.outcome)
}

struct NoPrograms;

impl Programs for NoPrograms {
    fn exec(&self, _: &Process, _: Vec<Vec<u8>>) -> vbash_kernel::Result<u8> {
        Err(Errno::NotFound.into())
    }

    fn exec_file(&self, _: &Process, _: &[u8], _: Vec<Vec<u8>>) -> vbash_kernel::Result<u8> {
        Err(Errno::NotFound.into())
    }

    fn contains(&self, _: &[u8]) -> bool {
        false
    }

    fn names(&self) -> Vec<&str> {
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytecode_is_kept_only_from_the_same_source_and_compiler() {
        const BYTECODE: &str = "__pycache__/a.cpython-314.pyc";
        let library = |source: &str, compiler: &str| {
            Files::from([
                ("a.py".into(), source.into()),
                (COMPILER.into(), compiler.into()),
            ])
        };
        let mut earlier = library("old", "old");
        earlier.insert(BYTECODE.into(), "bytecode".into());
        let is_kept = |mut files: Files| {
            take_over_bytecode(&mut files, &StandardLibrary::new(&earlier));
            files.contains_key(BYTECODE)
        };
        assert!(is_kept(library("old", "old")));
        assert!(!is_kept(library("new", "old")));
        assert!(!is_kept(library("old", "new")));
    }
}
