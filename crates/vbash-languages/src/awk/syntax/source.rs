//! Where a program's text comes from, and places in it.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use crate::awk::builtin::{EXTENSIONS, Extension, Signature};
use crate::awk::mode::Mode;

/// A piece of the program, as the command line or a directive names it.
pub(in crate::awk) enum Part {
    Text(Vec<u8>),
    File(Vec<u8>),
    /// A file that is read only once.
    Library(Vec<u8>),
    Extension(Vec<u8>),
}

impl Part {
    /// Whether it stands in for the program operand.
    pub(in crate::awk) fn is_program(&self) -> bool {
        matches!(self, Self::Text(_) | Self::File(_))
    }
}

/// One text to parse.
pub(super) struct Source {
    /// An index into the names of [`Sources`].
    pub(super) number: u32,
    pub(super) text: Buffer,
}

/// What has been loaded so far.
#[derive(Clone, Default)]
pub(in crate::awk) struct Sources {
    /// What messages call each text: a file's name, or `cmd. line`.
    names: Vec<String>,
    program_files: Vec<Metadata>,
    libraries: Vec<Metadata>,
    extensions: Vec<&'static Extension>,
    pub(in crate::awk) edits_in_place: bool,
}

impl Sources {
    /// Gives the part's text, if it has any that is new. `missing` words the error for what cannot be found.
    pub(super) fn load(
        &mut self,
        cx: &Context,
        mode: Mode,
        part: Part,
        missing: impl FnOnce(String) -> Error,
    ) -> Result<Option<Source>> {
        let (name, is_library) = match part {
            Part::Text(text) => {
                return Ok(Some(self.add("cmd. line".into(), Buffer::adopt(text)?)));
            }
            Part::Extension(name) => {
                return self.load_extension(mode, &name, missing).map(|()| None);
            }
            Part::File(name) => (name, false),
            Part::Library(name) => (name, true),
        };
        let mut input = match find(cx, &name) {
            Ok(input) => input,
            Err(Error::Os(_)) if matches!(&name[..], b"inplace" | b"inplace.awk") => {
                check_extensions_allowed(mode)?;
                self.edits_in_place = true;
                return Ok(None);
            }
            Err(Error::Os(errno)) => {
                return Err(missing(format!(
                    "cannot open source file `{}' for reading: {errno}",
                    shown(&name)
                )));
            }
            Err(other) => return Err(other),
        };
        let name = shown(&name).to_string();
        let file = input.file().metadata()?;
        let is_among = |files: &[Metadata]| {
            file.is_file() && files.iter().any(|known| known.is_same_file(&file))
        };
        let (same_kind, other_kind) = if is_library {
            (&mut self.libraries, &self.program_files)
        } else {
            (&mut self.program_files, &self.libraries)
        };
        if is_among(other_kind) {
            return Err(Error::new(format_args!(
                "fatal: cannot include `{name}' and use it as a program file"
            )));
        }
        if is_library && is_among(same_kind) {
            return Ok(None);
        }
        same_kind.push(file);
        let text = input.read_all().map_err(|error| {
            error
                .context(format_args!(
                    "{name}:1: error: cannot read source file `{name}'"
                ))
                .with_status(1)
        })?;
        Ok(Some(self.add(name, text)))
    }

    fn add(&mut self, name: String, text: Buffer) -> Source {
        let number = self.names.len() as u32;
        self.names.push(name);
        Source { number, text }
    }

    fn load_extension(
        &mut self,
        mode: Mode,
        name: &[u8],
        missing: impl FnOnce(String) -> Error,
    ) -> Result<()> {
        check_extensions_allowed(mode)?;
        let stem = name.strip_suffix(b".so").unwrap_or(name);
        let Some(extension) = EXTENSIONS
            .iter()
            .find(|known| known.name.as_bytes() == stem)
        else {
            let known: Vec<_> = EXTENSIONS.iter().map(|known| known.name).collect();
            return Err(missing(format!(
                "cannot load the extension `{}': there are only {}",
                shown(name),
                known.join(", ")
            )));
        };
        if !self.has_extension(extension.name) {
            self.extensions.push(extension);
        }
        Ok(())
    }

    pub(in crate::awk) fn has_extension(&self, name: &str) -> bool {
        self.extensions
            .iter()
            .any(|extension| extension.name == name)
    }

    pub(in crate::awk) fn loaded_functions(&self) -> impl Iterator<Item = &'static Signature> {
        self.extensions
            .iter()
            .flat_map(|extension| extension.functions)
    }

    pub(in crate::awk) fn loaded_function(&self, name: &[u8]) -> Option<&'static Signature> {
        self.loaded_functions()
            .find(|function| function.name.as_bytes() == name)
    }
}

fn check_extensions_allowed(mode: Mode) -> Result<()> {
    if mode.is_sandboxed {
        return Err(Error::new(
            "fatal: extensions are not allowed in sandbox mode",
        ));
    }
    if !mode.is_gawk() {
        return Err(Error::new("fatal: -l / @load are gawk extensions"));
    }
    Ok(())
}

/// Looks in the folders of `AWKPATH` for the name as it is, and then with `.awk` after it.
fn find(cx: &Context, name: &[u8]) -> Result<Input> {
    let is_searched = !name.contains(&b'/') && name != b"-";
    let search_path = match cx.var("AWKPATH") {
        Some(folders) if is_searched => folders,
        _ => Vec::new(),
    };
    let mut failure = Errno::NotFound;
    for suffix in ["", ".awk"] {
        for folder in search_path.split_str(":") {
            let slash = if folder.is_empty() { "" } else { "/" };
            match cx.input(&[folder, slash.as_bytes(), name, suffix.as_bytes()].concat()) {
                Err(Error::Os(Errno::NotFound | Errno::NotDirectory)) => {}
                Err(Error::Os(errno)) => failure = errno,
                opened => return opened,
            }
        }
    }
    Err(failure.into())
}

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::awk) struct Location {
    pub(in crate::awk) source: u32,
    pub(in crate::awk) line: u32,
}

impl Location {
    /// `name:line`
    pub(in crate::awk) fn describe(self, sources: &Sources) -> String {
        format!("{}:{}", self.source_name(sources), self.line)
    }

    pub(super) fn source_name(self, sources: &Sources) -> &str {
        sources
            .names
            .get(self.source as usize)
            .map_or("", String::as_str)
    }

    /// A mistake in the program, found before it runs.
    pub(in crate::awk) fn error(self, sources: &Sources, message: impl std::fmt::Display) -> Error {
        Error::new(format_args!("{}: error: {message}", self.describe(sources))).with_status(1)
    }

    /// As [`error`](Self::error), for the mistakes that gawk ends with status 2 for.
    pub(in crate::awk) fn fatal(self, sources: &Sources, message: impl std::fmt::Display) -> Error {
        Error::new(format_args!("{}: fatal: {message}", self.describe(sources)))
    }
}
