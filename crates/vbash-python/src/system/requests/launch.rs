//! A program to start, in a new child or in the interpreter's place.

use foldhash::HashSet;
use vbash_kernel::{
    Disposition, Environment, Errno, Error, Fd, Lease, Open, Pid, Process, Result, ResultExt,
    Signal, tick,
};

use super::Words;

/// What each word is charged, beside its bytes.
const WORD_BYTES: usize = 96;
/// As much of a file as Linux looks at to tell how to run it.
const HEADER_BYTES: usize = 256;

pub(crate) struct Launch {
    umask: Option<u32>,
    starts_session: bool,
    /// Zero is a new one.
    group: Option<Pid>,
    folder: Option<Vec<u8>>,
    /// The first of these that can be run is the program.
    files: Vec<Vec<u8>>,
    argv: Vec<Vec<u8>>,
    environment: Environment,
    default_signals: Vec<Signal>,
    /// Each descriptor of the program, and the one of the interpreter that it is a copy of.
    descriptors: Vec<(Fd, Fd)>,
    _charge: Lease,
}

/// A count, and then that many items.
fn list<'a, T>(
    words: &mut Words<'a>,
    charge: &mut Lease,
    next_word: fn(&mut Words<'a>) -> Result<&'a [u8]>,
    read: impl Fn(&'a [u8]) -> Option<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for _ in 0..words.number::<usize>()? {
        tick()?;
        let word = next_word(words)?;
        charge.resize(charge.bytes() + word.len() + WORD_BYTES)?;
        items.push(read(word).ok_or(Errno::Invalid)?);
    }
    Ok(items)
}

fn variable(entry: &[u8]) -> Option<(&[u8], &[u8])> {
    // A name may start with `=`.
    let end = 1 + entry.iter().skip(1).position(|&byte| byte == b'=')?;
    Some((&entry[..end], &entry[end + 1..]))
}

/// One that is out of range becomes one that is never open.
fn descriptor(word: &[u8]) -> Option<Fd> {
    Some(str::from_utf8(word).ok()?.parse().unwrap_or(Fd::MAX))
}

impl Launch {
    /// The guest's `launch.py` writes the words.
    pub(super) fn parse(words: &mut Words) -> Result<Self> {
        let mut charge = Lease::default();
        let copy = |word: &[u8]| Some(word.to_vec());
        let umask = u32::try_from(words.number::<i64>()?).ok();
        let starts_session = words.number::<u8>()? != 0;
        let group = Pid::try_from(words.number::<i64>()?).ok();
        let folder = list(words, &mut charge, Words::word, copy)?.pop();
        let files = list(words, &mut charge, Words::word, copy)?;
        let argv = list(words, &mut charge, Words::data, copy)?;
        let mut variables = list(words, &mut charge, Words::data, variable)?;
        let mut names = HashSet::default();
        variables.retain(|&(name, _)| names.insert(name));
        let default_signals = list(words, &mut charge, Words::word, Signal::parse)?;
        let descriptors = list(words, &mut charge, Words::word, descriptor)?;
        let (pairs, _) = descriptors.as_chunks::<2>();
        Ok(Self {
            umask,
            starts_session,
            group,
            folder,
            files,
            argv,
            environment: variables.into_iter().collect(),
            default_signals,
            descriptors: pairs.iter().map(|&[fd, source]| (fd, source)).collect(),
            _charge: charge,
        })
    }

    /// Gives `process` all that the program is to have, but its folder.
    pub(super) fn set_up(&self, process: &Process) -> Result<()> {
        self.set_descriptors(process)?;
        process.set_environment(self.environment.clone());
        if let Some(umask) = self.umask {
            process.set_umask(umask);
        }
        for &signal in &self.default_signals {
            process.set_disposition(signal, Disposition::Default);
        }
        if self.starts_session {
            process.start_session();
        }
        match self.group {
            Some(group) => super::groups::join(process, process.pid(), group),
            None => Ok(()),
        }
    }

    fn set_descriptors(&self, process: &Process) -> Result<()> {
        let mut kept = Vec::new();
        for &(fd, source) in &self.descriptors {
            tick()?;
            kept.push((fd, process.fd(source)?));
        }
        for fd in process.open_fds() {
            process.set_fd(fd, None)?;
        }
        for (fd, file) in kept {
            tick()?;
            process.set_fd(fd, file)?;
        }
        Ok(())
    }

    pub(super) fn enter_folder(&self, process: &Process) -> Result<()> {
        match &self.folder {
            Some(folder) => process.chdir(folder),
            None => Ok(()),
        }
    }

    /// The file to run. Without one, it fails as the first that is there did.
    pub(super) fn find(&self, process: &Process) -> Result<Vec<u8>> {
        let is_missing = |errno| matches!(errno, Errno::NotFound | Errno::NotDirectory);
        let mut failure = Errno::NotFound;
        for file in &self.files {
            tick()?;
            match check_runnable(process, file) {
                Ok(()) => return Ok(file.clone()),
                Err(Error::Os(errno)) if is_missing(failure) => failure = errno,
                Err(Error::Os(_)) => {}
                Err(other) => return Err(other),
            }
        }
        Err(failure.into())
    }

    /// Makes `process` the program. It fails with an [`Error::Os`] if that cannot be started.
    pub(super) fn run(mut self, process: &Process) -> Result<u8> {
        let found = self.find(process);
        if found == Err(Errno::NotFound.into()) {
            self.note_missing(process)?;
        }
        let file = found?;
        process.count_command()?;
        let argv = std::mem::take(&mut self.argv);
        process.programs().exec_file(process, &file, argv)
    }

    /// Lets the embedder advise on a command that is nowhere, as it does for the shell's.
    fn note_missing(&self, process: &Process) -> Result<()> {
        for file in &self.files {
            // It is there, and only its interpreter is not.
            if process.stat(file).optional()?.is_some() {
                return Ok(());
            }
        }
        let programs = process.programs();
        let is_unknown = |name: &&Vec<u8>| !name.contains(&b'/') && !programs.contains(name);
        if let Some(name) = self.argv.first().filter(is_unknown) {
            programs.note_missing(process, name);
        }
        Ok(())
    }

    /// Puts the program in the place of an interpreter that has been dropped.
    pub(crate) fn replace(self, process: &Process) -> Result<u8> {
        self.set_up(process)?;
        let name = String::from_utf8_lossy(self.files.first().map_or(&[], Vec::as_slice));
        let context = format!("cannot run {name}");
        let ended = self.run(process);
        ended.map_err(|error| error.context(context).with_status(126))
    }
}

/// Fails as `execve` would, where the sandbox's loader would do as a shell does, or fail too late.
fn check_runnable(process: &Process, file: &[u8]) -> Result<()> {
    if process.executable(file)?.is_some() {
        return Ok(());
    }
    // A real program may be one that can be run but not read.
    let Some(opened) = process.open(file, Open::READ).optional()? else {
        return Ok(());
    };
    let mut header = [0; HEADER_BYTES];
    let count = opened.read(&mut header)?;
    let header = &header[..count];
    let is_binary = header.contains(&0);
    let programs = process.programs();
    let Some(line) = header.strip_prefix(b"#!") else {
        let is_runnable = is_binary && programs.has_host_programs();
        return Ok(is_runnable.then_some(()).ok_or(Errno::ExecFormat)?);
    };
    // The host may have an interpreter that the sandbox does not see.
    if !programs.has_host_programs() {
        let mut words = line.split(|byte| b" \t\n".contains(byte));
        let interpreter = words.find(|word| !word.is_empty());
        process.executable(interpreter.ok_or(Errno::ExecFormat)?)?;
    }
    Ok(())
}
