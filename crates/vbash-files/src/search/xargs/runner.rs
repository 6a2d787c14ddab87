//! Running xargs's commands, one by one or side by side.

use vbash_kernel::{Child, Status};
use vbash_toolkit::framework::prelude::*;

use super::options::Settings;

/// More would gain nothing on one thread, and could pass the limit on processes.
const MAX_PROCESSES: usize = 32;

const SOME_FAILED: u8 = 123;
const ONE_ABORTED: u8 = 124;
const ONE_KILLED: u8 = 125;
const CANNOT_RUN: u8 = 126;
const NOT_FOUND: u8 = 127;

pub(super) struct Runner<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    program: Vec<u8>,
    /// What the commands read instead of the items.
    stdin: Option<File>,
    slots: Vec<Option<Child>>,
    pub(super) has_run: bool,
}

impl<'a> Runner<'a> {
    pub(super) fn new(cx: &'a Context<'a>, settings: &'a Settings, program: &[u8]) -> Result<Self> {
        let stdin = if settings.file.is_none() {
            Some(cx.open(b"/dev/null", Open::READ)?)
        } else {
            None
        };
        let count = settings
            .max_processes
            .map_or(1, |count| if count == 0 { usize::MAX } else { count });
        let slots = vec![None; count.min(MAX_PROCESSES)];
        Ok(Self {
            cx,
            settings,
            program: program.to_vec(),
            stdin,
            slots,
            has_run: false,
        })
    }

    pub(super) fn run(&mut self, argv: Vec<Vec<u8>>) -> Result<()> {
        self.has_run = true;
        let slot = self.wait_for_slot()?;
        if self.settings.is_verbose {
            let words: Vec<String> = argv.iter().map(|word| shell_word(word)).collect();
            self.cx.write_stderr((words.join(" ") + "\n").as_bytes())?;
        }
        let lease = Lease::new(
            argv.iter()
                .map(|word| word.len() + size_of::<Vec<u8>>())
                .sum(),
        )?;
        let (stdin, variable) = (self.stdin.clone(), self.settings.slot_variable.clone());
        let body = move |child: &Process| {
            let _argv = lease;
            if stdin.is_some() {
                child.set_fd(0, stdin)?;
            }
            if let Some(name) = variable {
                let mut environment = child.environment();
                environment.set(&name, slot.to_string().as_bytes());
                child.set_environment(environment);
            }
            child.exec(argv)
        };
        if self.slots.len() == 1 {
            return self.judge(self.cx.run_child(body));
        }
        self.slots[slot] = Some(self.cx.spawn(body)?);
        Ok(())
    }

    /// Waits for all the commands that still run.
    pub(super) fn finish(&mut self) -> Result<()> {
        let mut result = Ok(());
        for child in std::mem::take(&mut self.slots).into_iter().flatten() {
            let judged = self.judge(self.cx.wait(&child));
            result = result.and(judged);
        }
        result
    }

    fn wait_for_slot(&mut self) -> Result<usize> {
        loop {
            for slot in 0..self.slots.len() {
                if let Some(outcome) = self.slots[slot].as_ref().and_then(Child::outcome) {
                    self.slots[slot] = None;
                    self.judge(outcome)?;
                }
            }
            match self.slots.iter().position(Option::is_none) {
                Some(slot) => return Ok(slot),
                None => self.cx.pause(None)?,
            }
        }
    }

    /// Takes note of how a command ended. An error means that no more may be run.
    fn judge(&self, outcome: Result<Status>) -> Result<()> {
        let (error, status) = match outcome {
            Ok(Status::Exited(0)) => return Ok(()),
            Ok(Status::Exited(u8::MAX)) => {
                (Error::new("exited with status 255; aborting"), ONE_ABORTED)
            }
            Ok(Status::Exited(_)) => {
                self.cx.set_status(SOME_FAILED);
                return Ok(());
            }
            Ok(killed) => (
                Error::new(format_args!("terminated by signal {}", killed.code() - 128)),
                ONE_KILLED,
            ),
            Err(error @ Error::Os(Errno::NotFound)) => (error, NOT_FOUND),
            Err(error) => (error, CANNOT_RUN),
        };
        Err(error.context(self.program.as_bstr()).with_status(status))
    }
}

/// Unlike a name in a message, a word needs no quotes for a colon.
fn shell_word(word: &[u8]) -> String {
    let without_colons = word.replace(":", "_");
    if quote_if_needed(&without_colons).as_bytes() == without_colons {
        word.as_bstr().to_string()
    } else {
        quote(word)
    }
}
