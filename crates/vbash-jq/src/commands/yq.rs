//! yq: jq's language for YAML, TOML, XML and CSV.

use vbash_toolkit::framework::prelude::*;

use super::inputs::{Inputs, Syntax};
use super::options::{self, HasJq, Reading, with_shared_options};
use super::session::{Session, USAGE_ERROR, unprintable};
use crate::formats::{Format, revise_yaml};
use crate::json::Style;
use crate::{Array, Program, Value};

pub(super) static YQ: Tool<Settings> = Tool::new(
    "yq",
    "[eval|e] [OPTION]... [FILTER] [FILE]...",
    "Filter and transform YAML, TOML, XML, CSV and JSON, with jq's language",
    OPTIONS,
    run,
)
.failure_status(USAGE_ERROR)
.operands_like(options::is_filter_with_minus)
.rewrite(|arguments| {
    options::spell_out_requests(arguments);
    Ok(())
})
.notes(
    "FORMAT is yaml, json, toml, xml, csv, tsv or auto. With auto, a file's extension tells its format, and the output\n\
     is in the first file's format. It is YAML where there is no known extension, and the output is YAML after -p.\n\
     A string on its own is printed without quotes, except in JSON.\n\
     In XML, +@name is an attribute, and +content is the text of an element that has more than text.\n\
     In CSV and TSV, the first row names the columns. Dates are strings. In YAML, 0644 is octal.\n\
     Comments, anchors and tags are not part of a value. -i keeps them in YAML, except in the entries that it replaces.\n\
     Where it has to write a whole file anew, it warns of what is lost.",
);

const OPTIONS: &[Opt<Settings>] = with_shared_options![
    Opt::value(
        "-p --input-format",
        "FORMAT",
        "read this format",
        |s, name| { choose("--input-format", bare(name), FORMATS).map(|format| s.input = format) }
    ),
    Opt::value(
        "-o --output-format",
        "FORMAT",
        "write this format",
        |s, name| {
            choose("--output-format", bare(name), FORMATS).map(|format| s.output = format)
        }
    ),
    Opt::flag("-y --yaml-output", "write YAML", |s| s.output =
        Some(Format::Yaml)),
    Opt::flag(
        "-P --prettyPrint",
        "write YAML, unless -o says otherwise",
        |s| s.prefers_yaml = true
    ),
    Opt::flag(
        "-i --inplace --in-place",
        "replace each file with its output",
        |s| s.is_in_place = true
    ),
    Opt::flag("-N --no-doc", "print no --- between documents", |s| s
        .omits_separators =
        true),
    Opt::value(
        "-I --indent",
        "N",
        "indent by N spaces, up to 7; with 0, JSON takes one line",
        |s, width| {
            s.jq.set_indent(bare(width))
                .map(|()| s.jq.is_compact = bare(width) == b"0")
        }
    ),
];

const FORMATS: &[(&str, Option<Format>)] = &[
    ("auto", None),
    ("yaml", Some(Format::Yaml)),
    ("yml", Some(Format::Yaml)),
    ("json", Some(Format::Json)),
    ("toml", Some(Format::Toml)),
    ("xml", Some(Format::Xml)),
    ("csv", Some(Format::Csv)),
    ("tsv", Some(Format::Tsv)),
];

#[derive(Default)]
pub(super) struct Settings {
    jq: options::Settings,
    input: Option<Format>,
    output: Option<Format>,
    prefers_yaml: bool,
    is_in_place: bool,
    omits_separators: bool,
}

impl HasJq for Settings {
    fn jq(&mut self) -> &mut options::Settings {
        &mut self.jq
    }
}

/// An option's value, which may be written as in `-o=json`.
fn bare(value: &[u8]) -> &[u8] {
    value.strip_prefix(b"=").unwrap_or(value)
}

/// The format that a file's name tells.
pub(super) fn format_of(path: &[u8]) -> Format {
    let extension = path
        .rsplit_once_str(".")
        .map_or(&b""[..], |(_, extension)| extension);
    let known = FORMATS
        .iter()
        .find(|(name, _)| extension.eq_ignore_ascii_case(name.as_bytes()));
    known
        .and_then(|&(_, format)| format)
        .unwrap_or(Format::Yaml)
}

fn run(cx: &Context, mut settings: Settings, _: Operands) -> Result<()> {
    find_filter(cx, &mut settings.jq)?;
    let program = settings.jq.compile(cx)?;
    if settings.is_in_place {
        if settings.jq.files.is_empty() || settings.jq.files.iter().any(|file| file == b"-") {
            return Err(Error::usage("-i needs the name of a file"));
        }
        return settings
            .jq
            .files
            .iter()
            .try_for_each(|file| edit(cx, &settings, &program, file));
    }
    let first = settings
        .jq
        .files
        .first()
        .map_or(Format::Yaml, |file| format_of(file));
    let format = settings.output_format(if settings.input.is_some() {
        Format::Yaml
    } else {
        first
    });
    let mut printer = Printer {
        settings: &settings,
        format,
        style: settings.jq.style(cx)?,
        out: &cx.out,
        previous: None,
    };
    let inputs = Inputs::new(
        cx,
        &settings.jq,
        settings.jq.files.clone(),
        Syntax::Documents(settings.input),
    );
    Session::new(cx, &settings.jq, inputs).run(&program, &mut |value| printer.print(value))
}

/// The first operand may be the word `eval`, and the filter may be left out.
fn find_filter(cx: &Context, jq: &mut options::Settings) -> Result<()> {
    match jq.filter.as_deref() {
        Some(b"eval" | b"e") => jq.filter = (!jq.files.is_empty()).then(|| jq.files.remove(0)),
        Some(b"eval-all" | b"ea") => {
            return Err(Error::usage(
                "eval-all is not supported: -s reads all documents as an array",
            ));
        }
        _ => {}
    }
    if let Some(first) = &jq.filter
        && !jq.is_from_file
        && (first == b"-"
            || cx
                .stat(first)
                .optional()?
                .is_some_and(|found| found.is_file()))
    {
        jq.files.splice(..0, jq.filter.take());
    }
    Ok(())
}

impl Settings {
    fn output_format(&self, usual: Format) -> Format {
        let implied = if self.jq.is_compact {
            Format::Json
        } else {
            usual
        };
        self.output.unwrap_or(if self.prefers_yaml {
            Format::Yaml
        } else {
            implied
        })
    }
}

/// Replaces a file, unless the filter fails or has no output.
fn edit(cx: &Context, settings: &Settings, program: &Program, file: &[u8]) -> Result<()> {
    let name = || file.as_bstr();
    let original = cx.read_file(file).context(name)?;
    let input = settings.input.unwrap_or_else(|| format_of(file));
    let inputs = Inputs::new(
        cx,
        &settings.jq,
        vec![file.to_vec()],
        Syntax::Documents(Some(input)),
    );
    let (earlier_status, mut outputs) = (cx.status(), Array::default());
    Session::new(cx, &settings.jq, inputs).run(program, &mut |value| {
        outputs.push(value.clone());
        Ok(())
    })?;
    if cx.status() != 0 {
        return Ok(());
    }
    cx.set_status(earlier_status);
    if outputs.is_empty() {
        return cx.report(
            Error::new("the filter has no output, so the file is left as it was").context(name()),
        );
    }
    let (format, style) = (
        settings.output_format(input),
        Style {
            colors: None,
            ..settings.jq.style(cx)?
        },
    );
    let keeps_layout = (input, format) == (Format::Yaml, Format::Yaml)
        && !settings.prefers_yaml
        && !style.sort_keys;
    let revised = if keeps_layout {
        revise_yaml(&original, &outputs, &style)?
    } else {
        None
    };
    let replacement = cx.replace(&cx.canonicalize(file)?).context(name)?;
    let out = Output::new(replacement.file().clone());
    if let Some(text) = revised {
        out.write(&text)?;
    } else {
        let mut printer = Printer {
            settings,
            format,
            style,
            out: &out,
            previous: None,
        };
        outputs
            .iter()
            .try_for_each(|value| printer.print(value))
            .context(name)?;
        if let Some(extra) = input.read(&original)?.extra {
            cx.warn(format_args!(
                "{}: the file is written anew, without its {extra}",
                name()
            ))?;
        }
    }
    out.flush()
        .and_then(|()| replacement.commit())
        .context(name)
}

struct Printer<'a> {
    settings: &'a Settings,
    format: Format,
    style: Style,
    out: &'a Output,
    /// Whether the previous output, if there was one, was a collection.
    previous: Option<bool>,
}

impl Printer<'_> {
    fn print(&mut self, value: &Value) -> Result<()> {
        let (jq, is_in_place) = (&self.settings.jq, self.settings.is_in_place);
        let is_collection = matches!(value, Value::Array(_) | Value::Object(_));
        let follows_document = self
            .previous
            .replace(is_collection)
            .is_some_and(|was| was || is_collection || is_in_place);
        if self.format == Format::Yaml && follows_document && !self.settings.omits_separators {
            self.out.write(b"---\n")?;
        }
        match value {
            _ if self.format == Format::Json => super::print(value, jq, &self.style, self.out),
            Value::String(text) if !is_in_place => super::print_raw(text, jq, self.out),
            _ => {
                let text = self
                    .format
                    .write(value, &self.style)
                    .map_err(|error| match error {
                        Error::Stopped => error,
                        _ => unprintable(error),
                    })?;
                text.strip_suffix(b"\n")
                    .map_or(Ok(()), |text| super::print_raw(text, jq, self.out))
            }
        }
    }
}
