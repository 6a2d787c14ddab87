//! yq's options, and the choice between yq 4's language and jq's.

mod with_jq;
mod with_yq;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::options::{self, HasJq, Reading, with_shared_options};
use super::session::USAGE_ERROR;
use crate::formats::Format;
use crate::yq::{self, Encoding, FrontMatter, Refusal};

pub(super) static YQ: Tool<Settings> = Tool::new(
    "yq",
    "[eval|e|eval-all|ea] [OPTION]... [EXPRESSION] [FILE]...",
    "Query and edit YAML, JSON, TOML, XML and CSV",
    OPTIONS,
    run,
)
.failure_status(USAGE_ERROR)
.usage_status(1)
.operands_like(|argument| argument != b"-0" && options::is_filter_with_minus(argument))
.noting_arguments(|settings, arguments| settings.arguments = arguments.to_vec())
.rewrite(|arguments| {
    options::spell_out_requests(arguments);
    spell_out_values(arguments);
    Ok(())
})
.notes(
    "The language is yq 4's, without dates' arithmetic and formats, shuffle, pivot and system. It keeps YAML's comments,\n\
     anchors, tags and styles. `<<` merges as YAML specifies: a map's own keys win, and then the earlier of several maps.\n\
     FORMAT is yaml, json, toml, xml, csv, tsv or auto, and for output also props or shell. With auto, a file's\n\
     extension tells its format, and the output has the first file's.\n\
     In XML, +@name is an attribute, and +content is the text of an element that has more.\n\
     An expression that yq 4 would refuse is run as a jq filter. So is one that yq 4 would misread, such as `.a+1`,\n\
     `.a * 2 + 1`, `{kind: .kind}`, `.a == []` or `type == \"object\"`. So is a file named *.jq, and any expression with\n\
     --jq or with an option that only jq has, which -c, -s, -j and -C count as. Then values have no comments, anchors\n\
     or tags, 0644 is octal, and -i leaves the text of the YAML entries that it does not change as it is.",
);

#[rustfmt::skip]
const OPTIONS: OptTable<Settings> = with_shared_options![
    Opt::value("-p --input-format", "FORMAT", "read this format", |s, name| {
        s.input = match encoding("--input-format", name)? {
            Some(Encoding::Data(format)) => Some(format),
            Some(_) => return Err(Error::usage("that format can only be written")),
            None => None,
        };
        Ok(())
    }),
    Opt::value("-o --output-format", "FORMAT", "write this format", |s, name| {
        encoding("--output-format", name).map(|encoding| s.output = encoding)
    }),
    Opt::flag("-P --prettyPrint", "write blocks, and quotes only where they are needed", |s| s.prefers_yaml = true),
    Opt::flag("-i --inplace --in-place", "replace each file with its output, or with eval-all the first", |s| {
        s.is_in_place = true
    }),
    Opt::flag("-N --no-doc", "print no --- between documents", |s| s.omits_separators = true),
    Opt::value("-I --indent", "N", "indent by N spaces, up to 7; with 0, JSON takes one line", |s, width| {
        s.jq.set_indent(bare(width)).map(|()| s.jq.is_compact = bare(width) == b"0")
    }),
    Opt::optional("--unwrapScalar", "BOOL", "print a scalar without quotes or comments", |s, truth| {
        let choices = [("true", true), ("false", false)];
        set(&mut s.unwraps_scalars, choose("--unwrapScalar", truth.unwrap_or(b"true"), &choices)?)
    }),
    Opt::flag("-0 --nul-output", "end each result with NUL", |s| s.ends_with_nul = true),
    Opt::flag("--no-colors", "the same as -M", |s| s.jq.no_color = true),
    Opt::value("--expression", "EXPRESSION", "all operands are files", |s, text| set(&mut s.expression, text)),
    Opt::value("--front-matter", "extract|process", "read the YAML at the top; process prints the rest too", |s, how| {
        let choices = [("extract", FrontMatter::Extract), ("process", FrontMatter::Process)];
        set(&mut s.front_matter, choose("--front-matter", how, &choices)?)
    }),
    Opt::value("--split-exp", "EXPRESSION", "write each result to the file that this names", |s, text| {
        set(&mut s.split_name, text)
    }),
    Opt::flag("--yaml-compact-seq-indent", "do not indent a key's sequence", |s| s.has_compact_sequences = true),
    Opt::optional("--yaml-fix-merge-anchor-to-spec", "true", "the default", |_, truth| {
        choose("--yaml-fix-merge-anchor-to-spec", truth.unwrap_or(b"true"), &[("true", ())])
    }),
    Opt::flag("--jq", "the expression is a jq filter", |_| {}),
    Opt::flag("-y --yaml-output", "the same, and write YAML", |s| s.output = Some(Encoding::Data(Format::Yaml))),
];

/// The options that choose jq's language, and those that rule it out.
const JQ_ONLY: &str = "--jq -y -s -c --raw-output0 -j -a -S -C --tab --unbuffered -L --arg --argjson --slurpfile \
    --rawfile --args --jsonargs";
const YQ_ONLY: &str = "--unwrapScalar -0 --front-matter --split-exp --yaml-compact-seq-indent";

#[rustfmt::skip]
const TAGS: [&str; 7] = ["!!map\"", "!!seq\"", "!!str\"", "!!int\"", "!!float\"", "!!bool\"", "!!null\""];

const FORMATS: &[(&str, Format)] = &[
    ("yaml", Format::Yaml),
    ("yml", Format::Yaml),
    ("json", Format::Json),
    ("toml", Format::Toml),
    ("xml", Format::Xml),
    ("csv", Format::Csv),
    ("tsv", Format::Tsv),
];

#[derive(Default)]
pub(super) struct Settings {
    arguments: Operands,
    jq: options::Settings,
    input: Option<Format>,
    output: Option<Encoding>,
    expression: Option<Vec<u8>>,
    split_name: Option<Vec<u8>>,
    front_matter: Option<FrontMatter>,
    unwraps_scalars: Option<bool>,
    prefers_yaml: bool,
    is_joint: bool,
    is_in_place: bool,
    omits_separators: bool,
    ends_with_nul: bool,
    has_compact_sequences: bool,
}

impl Settings {
    /// The output's format, unless an option names one.
    fn usual_output(&self, files: &[Vec<u8>]) -> Format {
        match files.first() {
            Some(first) if self.input.is_none() => format_of(first),
            _ => Format::Yaml,
        }
    }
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

/// `-r` and `-f` take no value in jq, so their forms with one get yq's long names.
fn spell_out_values(arguments: &mut [Vec<u8>]) {
    for index in 0..arguments.len() {
        let next = arguments.get(index + 1).map(Vec::as_slice);
        arguments[index] = match (&arguments[index][..], next) {
            (b"-f", Some(b"extract" | b"process")) => b"--front-matter".into(),
            ([b'-', b'f', value @ ..], _) if value.starts_with(b"=") => {
                [b"--front-matter", value].concat()
            }
            ([b'-', b'r', value @ ..], _) if value.starts_with(b"=") => {
                [b"--unwrapScalar", value].concat()
            }
            _ => continue,
        };
    }
}

fn encoding(option: &str, name: &[u8]) -> Result<Option<Encoding>> {
    let mut choices = vec![("auto", None)];
    choices.extend(
        FORMATS
            .iter()
            .map(|&(name, format)| (name, Some(Encoding::Data(format)))),
    );
    choices.push(("props", Some(Encoding::Properties)));
    choices.push(("properties", Some(Encoding::Properties)));
    choices.push(("shell", Some(Encoding::Shell)));
    choose(
        option,
        if bare(name) == b"t" {
            b"tsv"
        } else {
            bare(name)
        },
        &choices,
    )
}

fn extension(path: &[u8]) -> &[u8] {
    path.rsplit_once_str(".")
        .map_or(&b""[..], |(_, extension)| extension)
}

/// The format that a file's name tells.
fn known_format(path: &[u8]) -> Option<Format> {
    let known = FORMATS
        .iter()
        .find(|(name, _)| extension(path).eq_ignore_ascii_case(name.as_bytes()));
    known.map(|&(_, format)| format)
}

pub(super) fn format_of(path: &[u8]) -> Format {
    known_format(path).unwrap_or(Format::Yaml)
}

fn run(cx: &Context, mut settings: Settings, _: Operands) -> Result<()> {
    find_expression(cx, &mut settings)?;
    let files = &settings.jq.files;
    if settings.is_in_place && (files.is_empty() || files.iter().any(|file| file == b"-")) {
        return Err(Error::usage("-i needs the name of a file"));
    }
    let given = YQ
        .read_arguments(std::mem::take(&mut settings.arguments))?
        .options;
    let first_of = |names: &str| {
        let mut spellings = given.iter().flat_map(|(spelling, _)| spelling.names());
        spellings.find(|name| names.split_whitespace().any(|it| it == *name))
    };
    let for_yq = match settings.output {
        _ if settings.is_joint => Some("eval-all"),
        Some(Encoding::Properties | Encoding::Shell) => Some("this output format"),
        _ => first_of(YQ_ONLY),
    };
    let filter = settings.jq.filter.as_deref().unwrap_or_default();
    let is_jq_file = settings.jq.is_from_file && extension(filter) == b"jq";
    let for_jq = first_of(JQ_ONLY).or(is_jq_file.then_some("a .jq file"));
    let text = settings.jq.program_text(cx)?;
    // In jq, a comparison with a tag would just be false.
    let names_tag = TAGS.iter().any(|tag| text.contains_str(tag)) && first_of("--jq").is_none();
    let for_yq = for_yq.or(names_tag.then_some("a type such as \"!!str\""));
    if let Some(for_jq) = for_jq {
        if let Some(for_yq) = for_yq {
            return Err(Error::usage(format_args!(
                "{for_jq} chooses jq's language, which does not go with {for_yq}"
            )));
        }
        let program = settings.jq.compile(cx)?;
        return with_jq::run(cx, settings, program);
    }

    let parsed = yq::parse(&text.to_str_lossy());
    let may_be_jq = match &parsed {
        Ok(program) => program.signs.is_misread.get(),
        Err(refusal) => matches!(refusal, Refusal::Invalid(_)),
    };
    if may_be_jq
        && for_yq.is_none()
        && let Some(program) = settings.jq.compile(cx).optional()?
    {
        return with_jq::run(cx, settings, program);
    }
    let result = parsed
        .map_err(Error::from)
        .and_then(|program| with_yq::run(cx, &settings, &program));
    match result {
        Err(error) if error != Error::Stopped => {
            cx.set_status(1);
            cx.write_stderr(format!("Error: {error}\n").as_bytes())
        }
        result => result,
    }
}

/// The first operand may be a command, and the expression may be left out.
fn find_expression(cx: &Context, settings: &mut Settings) -> Result<()> {
    let jq = &mut settings.jq;
    settings.is_joint = matches!(jq.filter.as_deref(), Some(b"eval-all" | b"ea"));
    if settings.is_joint || matches!(jq.filter.as_deref(), Some(b"eval" | b"e")) {
        jq.filter = (!jq.files.is_empty()).then(|| jq.files.remove(0));
    }
    if let Some(first) = &jq.filter {
        let is_file = first == b"-"
            || cx
                .stat(first)
                .optional()?
                .is_some_and(|found| !found.is_dir());
        jq.is_from_file |= is_file && extension(first) == b"yq" && settings.expression.is_none();
        if settings.expression.is_some() || (is_file && !jq.is_from_file) {
            jq.files.splice(..0, jq.filter.take());
        }
    }
    jq.filter = jq.filter.take().or(settings.expression.take());
    Ok(())
}
