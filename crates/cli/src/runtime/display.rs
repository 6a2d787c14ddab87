//! An installation's progress: a bar on a terminal, and otherwise a line for each step.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sandbox::python::{Progress, Stage};

use crate::report;

const DOWNLOAD: &str = "{spinner} {msg:31} [{bar:20}] {decimal_bytes} of {decimal_total_bytes}";
const PREPARATION: &str = "{spinner} {msg:31} [{bar:20}] {elapsed}";

/// Dropping it clears the bar.
pub struct Display {
    bar: ProgressBar,
    /// What is being done.
    doing: Option<&'static str>,
}

impl Display {
    pub fn new() -> Self {
        Self {
            bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear),
            doing: None,
        }
    }

    pub fn show(&mut self, progress: Progress) {
        let (doing, template, done, total) = match progress {
            Progress::Downloading { received, total } => {
                ("downloading the archive", DOWNLOAD, received, total)
            }
            Progress::Preparing(stage) => {
                let (doing, percent) = describe(stage);
                (doing, PREPARATION, percent, 100)
            }
        };
        if self.doing.replace(doing) != Some(doing) {
            self.begin(doing, template);
        }
        self.bar.update(|state| {
            state.set_len(total);
            state.set_pos(done);
        });
    }

    pub fn tick(&self) {
        if self.doing.is_some() {
            self.bar.tick();
        }
    }

    fn begin(&self, doing: &'static str, template: &str) {
        if self.bar.is_hidden() {
            return report::say(doing);
        }
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        self.bar.set_style(style.progress_chars("=> "));
        self.bar.set_message(doing);
    }
}

/// A stage's words, and about how much of the time has gone when it begins.
fn describe(stage: Stage) -> (&'static str, u64) {
    match stage {
        Stage::Unpacking => ("unpacking the archive", 0),
        Stage::Compiling => ("compiling the interpreter", 5),
        Stage::Library => ("compiling the standard library", 70),
        Stage::Starting => ("saving a started interpreter", 95),
    }
}
