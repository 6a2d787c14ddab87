//! Who hears of what a process does.

use std::cell::RefCell;
use std::rc::Rc;

use bstr::ByteSlice;
use sandbox_core::{Action, Observer};

use crate::Process;

/// What the processes of one call share, if anyone listens.
pub(crate) struct Observed {
    pub(crate) observer: Observer,
    /// The host file that was last told of as made or changed, since a program last started.
    pub(crate) last_written: RefCell<Option<Vec<u8>>>,
}

impl Process {
    /// Tells `observer` what this process does, and all that it starts from now on.
    pub fn set_observer(&self, observer: &Observer) {
        if observer.is_on() {
            self.observed.get_or_init(|| {
                Rc::new(Observed {
                    observer: observer.clone(),
                    last_written: RefCell::default(),
                })
            });
        }
    }

    /// Who hears of what it does.
    pub fn observer(&self) -> Observer {
        match self.observed.get() {
            Some(observed) => observed.observer.clone(),
            None => Observer::default(),
        }
    }

    /// Tells that it becomes the virtual program or the script at `file`.
    pub fn tell_started(&self, file: &[u8]) {
        let Some(observed) = self.observed.get() else {
            return;
        };
        observed.last_written.take();
        let whole = if file.starts_with(b"/") {
            file.to_vec()
        } else {
            [&self.cwd()[..], file].join(&b'/')
        };
        let mut program = String::new();
        for name in whole.split_str("/") {
            if !matches!(name, b"" | b".") {
                program.push('/');
                program.push_str(&name.to_str_lossy());
            }
        }
        observed.observer.tell(|| Action::CommandStarted {
            program: program.into(),
            real: false,
        });
    }
}
