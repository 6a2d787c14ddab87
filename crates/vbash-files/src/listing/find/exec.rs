//! `-exec`, `-execdir`, `-ok` and `-okdir`.

use std::cell::RefCell;

use vbash_kernel::Status;
use vbash_toolkit::framework::prelude::*;

use super::parser::Parser;
use super::visit::Visit;

const PLACEHOLDER: &[u8] = b"{}";
/// The bytes of arguments that one command of `{} +` gets.
const BATCH_SIZE: usize = 128 << 10;

pub(super) struct Exec {
    words: Vec<Vec<u8>>,
    is_in_directory: bool,
    pub(super) asks: bool,
    /// For `{} +`.
    batch: Option<RefCell<Batch>>,
}

#[derive(Default)]
struct Batch {
    directory: Option<Vec<u8>>,
    names: Vec<Vec<u8>>,
    size: Lease,
}

impl Exec {
    pub(super) fn parse(parser: &mut Parser) -> Result<Self> {
        let (action, args) = (parser.primary, parser.args);
        let (is_in_directory, asks) = (action.ends_with("dir"), action.starts_with("-ok"));
        if is_in_directory {
            require_absolute_path(parser.cx, action)?;
        }
        let ends_batch = |at: usize| {
            !asks && args[at] == b"+" && at > 0 && args[at - 1].contains_str(PLACEHOLDER)
        };
        let end = (0..args.len())
            .find(|&at| args[at] == b";" || ends_batch(at))
            .ok_or_else(|| parser.missing_argument())?;
        if end == 0 {
            return Err(parser.invalid_argument(b";"));
        }
        parser.args = &args[end + 1..];
        let (mut words, batch) = (args[..end].to_vec(), ends_batch(end).then(RefCell::default));
        if let Some(last) = words.pop_if(|_| batch.is_some()) {
            if words.iter().any(|word| word.contains_str(PLACEHOLDER)) {
                return Err(Error::new(format_args!(
                    "Only one instance of {{}} is supported with {action} ... +"
                )));
            }
            if last != PLACEHOLDER {
                let last = quote_value(&last);
                return Err(Error::new(format_args!(
                    "In ‘{action} ... {{}} +’ the ‘{{}}’ must appear by itself, but you specified {last}"
                )));
            }
        }
        Ok(Self {
            words,
            is_in_directory,
            asks,
            batch,
        })
    }

    pub(super) fn apply(&self, file: &Visit) -> Result<bool> {
        let (cx, path) = (file.cx, file.path());
        let (directory, name) = match file.name() {
            name if self.is_in_directory && name != b"/" => {
                let slash: &[u8] = if path.ends_with(b"/") { b"/" } else { b"" };
                (
                    Some(path::dir_name(path).to_vec()),
                    [b"./", name, slash].concat(),
                )
            }
            _ => (None, path.to_vec()),
        };
        if let Some(batch) = &self.batch {
            let size = batch.borrow().size.bytes()
                + self.words.iter().map(|word| word.len() + 1).sum::<usize>();
            let is_elsewhere =
                batch.borrow().directory != directory || self.is_in_directory && file.depth() == 0;
            if is_elsewhere || size + name.len() >= BATCH_SIZE {
                self.finish(cx)?;
            }
            let mut batch = batch.borrow_mut();
            batch.size.grow(name.len() + 1)?;
            batch.names.push(name);
            batch.directory = directory;
            return Ok(true);
        }
        if self.asks && !confirm(cx, &self.words[0], path)? {
            return Ok(false);
        }
        let size = |word: &Vec<u8>| word.len() + word.find_iter(PLACEHOLDER).count() * name.len();
        let _argv = Lease::new(self.words.iter().map(size).sum())?;
        self.run(
            cx,
            self.words
                .iter()
                .map(|word| word.replace(PLACEHOLDER, &name))
                .collect(),
            directory,
        )
    }

    /// Runs the command on the names that have been gathered.
    pub(super) fn finish(&self, cx: &Context) -> Result<()> {
        let Some(batch) = self
            .batch
            .as_ref()
            .map(RefCell::take)
            .filter(|batch| !batch.names.is_empty())
        else {
            return Ok(());
        };
        if !self.run(
            cx,
            self.words.iter().cloned().chain(batch.names).collect(),
            batch.directory,
        )? {
            cx.set_status(1);
        }
        Ok(())
    }

    fn run(&self, cx: &Context, argv: Vec<Vec<u8>>, directory: Option<Vec<u8>>) -> Result<bool> {
        cx.out.flush()?;
        let program = argv[0].clone();
        let outcome = cx.run_child(|child| {
            if let Some(directory) = directory {
                child.allow_long_paths(true);
                child.chdir(&directory)?;
                child.allow_long_paths(false);
            }
            if self.asks {
                child.set_fd(0, File::null())?;
            }
            child.exec(argv)
        });
        match outcome {
            Ok(Status::Exited(code)) => return Ok(code == 0),
            Ok(Status::Killed(signal)) => cx.warn(format_args!(
                "{} terminated by signal {}",
                quote_value(&program),
                signal.number()
            ))?,
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(error) => cx.warn(error.context(quote_value(&program)))?,
        }
        Ok(false)
    }
}

/// A relative folder in `PATH` would let the searched tree supply the program.
fn require_absolute_path(cx: &Context, action: &str) -> Result<()> {
    let Some(search_path) = cx.var("PATH") else {
        return Ok(());
    };
    let insecure = format!(
        "which is insecure in combination with the {action} action of find.  Please remove"
    );
    match search_path
        .split_str(":")
        .find(|folder| !folder.starts_with(b"/"))
    {
        None => Ok(()),
        Some(b"" | b".") => Err(Error::new(format_args!(
            "The current directory is included in the PATH environment variable, {insecure} the current directory \
             from your $PATH (that is, remove \".\", doubled colons, or leading or trailing colons)"
        ))),
        Some(folder) => Err(Error::new(format_args!(
            "The relative path {} is included in the PATH environment variable, {insecure} that entry from $PATH",
            quote_value(folder)
        ))),
    }
}

fn confirm(cx: &Context, program: &[u8], path: &[u8]) -> Result<bool> {
    cx.write_stderr(&[b"< ", program, b" ... ", path, b" > ? "].concat())?;
    let Some(stdin) = cx.fd(0).optional()? else {
        return Ok(false);
    };
    let (mut first, mut byte) = (None, [0]);
    while stdin.read(&mut byte).optional()? == Some(1) && byte != *b"\n" {
        first.get_or_insert(byte[0]);
    }
    Ok(matches!(first, Some(b'y' | b'Y')))
}
