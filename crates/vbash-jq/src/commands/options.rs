//! jq's options, and what is made from them: the program and the style of output.

use vbash_toolkit::framework::prelude::*;

use super::session::COMPILE_ERROR;
use crate::json::{self, Colors, Indent, Style};
use crate::{Linkage, Object, Program, Text, Value};

const BUILD_VARIABLE: &str = "JQ_BUILD_CONFIGURATION";

#[derive(Default)]
pub(super) struct Settings {
    pub(super) null_input: bool,
    pub(super) raw_input: bool,
    pub(super) slurp: bool,
    pub(super) stream: bool,
    pub(super) stream_errors: bool,
    pub(super) sequence: bool,
    pub(super) raw_output: bool,
    /// What follows each output, in place of a newline.
    pub(super) terminator: Option<&'static [u8]>,
    pub(super) is_unbuffered: bool,
    pub(super) exit_status: bool,
    pub(super) is_compact: bool,
    pub(super) indent: Option<Indent>,
    pub(super) sort_keys: bool,
    pub(super) ascii: bool,
    pub(super) force_color: bool,
    pub(super) no_color: bool,
    pub(super) is_from_file: bool,
    library_paths: Vec<Vec<u8>>,
    pub(super) filter: Option<Vec<u8>>,
    program_text: Option<Text>,
    pub(super) files: Operands,
    named: Vec<(Vec<u8>, Reading, Vec<u8>)>,
    positional: Vec<(Reading, Vec<u8>)>,
    /// How further operands are read, once they are no longer files.
    pub(super) operand_reading: Option<Reading>,
}

/// How an argument becomes a value.
#[derive(Clone, Copy)]
pub(super) enum Reading {
    String,
    Json,
    FileAsString,
    FileAsJson,
}

/// Settings that hold jq's, so that yq can share jq's options.
pub(super) trait HasJq {
    fn jq(&mut self) -> &mut Settings;
}

impl HasJq for Settings {
    fn jq(&mut self) -> &mut Settings {
        self
    }
}

/// The options that jq and yq have in common, followed by those given.
macro_rules! with_shared_options {
    ($($own:expr,)*) => {opt_table![
        Opt::flag("-n --null-input", "use null as the only input", |s| s.jq().null_input = true),
        Opt::flag("-s --slurp", "read all inputs into one array", |s| s.jq().slurp = true),
        Opt::flag("-c --compact-output", "print each JSON output on one line", |s| s.jq().is_compact = true),
        Opt::flag("-r --raw-output", "print strings without quotes or escapes", |s| s.jq().raw_output = true),
        Opt::flag("--raw-output0", "as -r, with NUL after each output", |s| s.jq().end_raw_with(b"\0")),
        Opt::flag("-j --join-output", "as -r, with nothing after each output", |s| s.jq().end_raw_with(b"")),
        Opt::flag("-a --ascii-output", "escape all that is not ASCII in JSON", |s| s.jq().ascii = true),
        Opt::flag("-S --sort-keys", "sort the keys of objects", |s| s.jq().sort_keys = true),
        Opt::flag("-C --color-output", "colour JSON, as JQ_COLORS says", |s| s.jq().force_color = true),
        Opt::flag("-M --monochrome-output", "use no colour", |s| s.jq().no_color = true),
        Opt::flag("--tab", "indent JSON with tabs", |s| s.jq().indent_with(crate::json::Indent::Tab)),
        Opt::flag("--unbuffered", "flush after each output", |s| s.jq().is_unbuffered = true),
        Opt::flag("-f --from-file", "FILTER names a file that holds the filter", |s| s.jq().is_from_file = true),
        Opt::value("-L --library-path", "DIR", "look for modules here", |s, folder| s.jq().add_library(folder)),
        Opt::pair("--arg", "NAME VALUE", "set $NAME to a string", |s, name, text| {
            s.jq().bind(name, Reading::String, text)
        }),
        Opt::pair("--argjson", "NAME JSON", "set $NAME to a value", |s, name, text| {
            s.jq().bind(name, Reading::Json, text)
        }),
        Opt::pair("--slurpfile", "NAME FILE", "set $NAME to a file's values", |s, name, path| {
            s.jq().bind(name, Reading::FileAsJson, path)
        }),
        Opt::pair("--rawfile", "NAME FILE", "set $NAME to a file's text", |s, name, path| {
            s.jq().bind(name, Reading::FileAsString, path)
        }),
        Opt::flag("--args", "further operands are strings for $ARGS.positional", |s| {
            s.jq().operand_reading = Some(Reading::String)
        }),
        Opt::flag("--jsonargs", "further operands are JSON for $ARGS.positional", |s| {
            s.jq().operand_reading = Some(Reading::Json)
        }),
        Opt::flag("-e --exit-status", "fail unless the last output is true", |s| s.jq().exit_status = true),
        Opt::operand(|s, operand| s.jq().add_operand(operand)),
        $($own,)*
    ]};
}

pub(super) use with_shared_options;

pub(super) const OPTIONS: OptTable<Settings> = with_shared_options![
    Opt::flag("-R --raw-input", "read each line as a string", |s| s
        .raw_input =
        true),
    Opt::value(
        "--indent",
        "N",
        "indent by N spaces, up to 7",
        |s, width| s.set_indent(width)
    ),
    Opt::flag("--stream", "read [path, leaf] events", |s| s.stream = true),
    Opt::flag(
        "--stream-errors",
        "as --stream, with a syntax error as an event",
        |s| (s.stream, s.stream_errors) = (true, true)
    ),
    Opt::flag("--seq", "read and write application/json-seq", |s| s
        .sequence =
        true),
    Opt::flag(
        "-b --binary",
        "has no effect: output is never translated",
        |_| {}
    ),
    Opt::unsupported(
        "--build-configuration --run-tests --debug-dump-disasm --debug-trace",
        "it concerns jq's C code"
    ),
];

/// `-1` and `-.a` are filters, not options.
pub(super) fn is_filter_with_minus(argument: &[u8]) -> bool {
    argument
        .get(1)
        .is_some_and(|second| !second.is_ascii_alphabetic() && *second != b'-')
}

/// `-h` and `-V` stand for `--help` and `--version`.
pub(super) fn spell_out_requests(arguments: &mut [Vec<u8>]) {
    match arguments {
        [only] if only == b"-h" => *only = b"--help".to_vec(),
        [only] if only == b"-V" => *only = b"--version".to_vec(),
        _ => {}
    }
}

impl Settings {
    pub(super) fn end_raw_with(&mut self, terminator: &'static [u8]) {
        self.raw_output = true;
        self.terminator = self.terminator.max(Some(terminator));
    }

    pub(super) fn indent_with(&mut self, indent: Indent) {
        (self.indent, self.is_compact) = (Some(indent), false);
    }

    pub(super) fn set_indent(&mut self, width: &[u8]) -> Result<()> {
        self.indent_with(match parse_number::<i8>(width, "") {
            Ok(-1) => Indent::Tab,
            Ok(spaces @ 0..=7) => Indent::Spaces(spaces as u8),
            _ => return Err(Error::usage("--indent takes a number between -1 and 7")),
        });
        Ok(())
    }

    pub(super) fn bind(&mut self, name: &[u8], reading: Reading, text: &[u8]) -> Result<()> {
        self.named.push((name.to_vec(), reading, text.to_vec()));
        Ok(())
    }

    pub(super) fn add_library(&mut self, folder: &[u8]) -> Result<()> {
        self.library_paths.push(folder.to_vec());
        Ok(())
    }

    pub(super) fn add_operand(&mut self, operand: &[u8]) -> Result<()> {
        match self.operand_reading {
            _ if self.filter.is_none() => self.filter = Some(operand.to_vec()),
            Some(reading) => self.positional.push((reading, operand.to_vec())),
            None => self.files.push(operand.to_vec()),
        }
        Ok(())
    }

    pub(super) fn style(&self, cx: &Context) -> Result<Style> {
        let suits_color =
            || cx.out.is_terminal() && cx.var("NO_COLOR").is_none_or(|value| value.is_empty());
        let mut colors = None;
        if !self.no_color && (self.force_color || suits_color()) {
            colors = Colors::new(&cx.var("JQ_COLORS").unwrap_or_default());
            if colors.is_none() {
                cx.write_stderr(b"Failed to set $JQ_COLORS\n")?;
                colors = Colors::new(b"");
            }
        }
        let indent = Some(self.indent.unwrap_or(Indent::Spaces(2))).filter(|_| !self.is_compact);
        Ok(Style {
            indent,
            sort_keys: self.sort_keys,
            ascii: self.ascii,
            colors,
        })
    }

    /// A file is read only once, since it may be a pipe.
    pub(super) fn program_text(&mut self, cx: &Context) -> Result<Text> {
        let text = match (&self.program_text, &self.filter) {
            (Some(text), _) => text.clone(),
            (None, Some(file)) if self.is_from_file => Text::lossy(&read(cx, file)?),
            (None, Some(text)) => Text::lossy(text),
            (None, None) if self.is_from_file => {
                return Err(Error::usage("-f needs the name of a file"));
            }
            (None, None) => ".".into(),
        };
        Ok(self.program_text.insert(text).clone())
    }

    pub(super) fn compile(&mut self, cx: &Context) -> Result<Program> {
        let mut linkage = Linkage {
            variables: self.variables(cx)?,
            origin: cx.cwd().to_vec(),
            ..Linkage::default()
        };
        for folder in std::mem::take(&mut self.library_paths) {
            linkage
                .library_paths
                .push(cx.canonicalize(&folder).optional()?.unwrap_or(folder));
        }
        if let Some(file) = self.filter.as_ref().filter(|_| self.is_from_file) {
            let folder = cx.canonicalize(path::dir_name(file)).optional()?;
            linkage.origin = folder.unwrap_or(linkage.origin);
        }
        let text = self.program_text(cx)?;
        Program::compile(&text.to_str_lossy(), linkage, cx).map_err(|error| match error {
            Error::Stopped => error,
            _ => Error::new(format_args!(
                "error: {error}\n{}: 1 compile error",
                cx.name()
            ))
            .with_status(COMPILE_ERROR),
        })
    }

    fn variables(&self, cx: &Context) -> Result<Object> {
        let mut named = Object::default();
        for (name, reading, text) in &self.named {
            let name = Text::lossy(name);
            if named.get(&name).is_none() {
                named.insert(name.clone(), reading.value(cx, text, &name)?);
            }
        }
        let no_name = Text::default();
        let positional: Result<Value> = self
            .positional
            .iter()
            .map(|(reading, text)| reading.value(cx, text, &no_name))
            .collect();
        let mut variables = named.clone();
        if variables.get(&BUILD_VARIABLE.into()).is_none() {
            variables.insert(BUILD_VARIABLE.into(), "virtual".into());
        }
        variables.insert(
            "ARGS".into(),
            Value::from_iter([("positional", positional?), ("named", named.into())]),
        );
        Ok(variables)
    }
}

impl Reading {
    /// The value of an argument. One without a `name` is positional.
    fn value(self, cx: &Context, text: &[u8], name: &Text) -> Result<Value> {
        let (option, value) = match self {
            Self::String => return Ok(Text::lossy(text).into()),
            Self::Json => {
                let option = if name.is_empty() {
                    "--jsonargs"
                } else {
                    "--argjson"
                };
                return json::parse_one(text).map_err(|_| {
                    Error::usage(format_args!("invalid JSON text passed to {option}"))
                });
            }
            Self::FileAsString => (
                "--rawfile",
                read(cx, text).map(|content| Text::lossy(&content).into()),
            ),
            Self::FileAsJson => (
                "--slurpfile",
                read(cx, text).and_then(|content| {
                    json::Parser::parse_all(&content)
                        .map(Value::from)
                        .map_err(Error::new)
                }),
            ),
        };
        value.context(|| format!("Bad JSON in {option} {name} {}", text.as_bstr()))
    }
}

fn read(cx: &Context, path: &[u8]) -> Result<Buffer> {
    cx.read_file(path)
        .context(|| format!("Could not open {}", path.as_bstr()))
}
