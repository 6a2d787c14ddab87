//! yq's options, and the choice between yq 4's language and jq's.

mod with_jq;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::options::{self, HasJq, Reading, with_shared_options};
use super::session::USAGE_ERROR;
use crate::formats::Format;
use crate::json::Indent;
use crate::yq::{self, Encoding, FrontMatter, Job, Refusal};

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
     FORMAT is yaml, json, toml, xml, csv, tsv or auto, and for output also props or shell. With auto, the first file's\n\
     extension tells both formats. In XML, +@name is an attribute, and +content is the text of an element that has more.\n\
     An expression that yq 4 would refuse is run as a jq filter. So is any with --jq, or with an option that only jq has,\n\
     which -c, -s, -f and -j count as. Then values have no comments, anchors or tags, 0644 is octal, and -i leaves\n\
     the text of the YAML entries that it does not change as it is.",
);

#[rustfmt::skip]
const OPTIONS: &[Opt<Settings>] = with_shared_options![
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
const JQ_ONLY: &str = "--jq -y -s -c --raw-output0 -j -a -S -C --tab --unbuffered -f -L --arg --argjson --slurpfile \
    --rawfile --args --jsonargs";
const YQ_ONLY: &str = "--unwrapScalar -0 --front-matter --split-exp --yaml-compact-seq-indent";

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
pub(super) fn format_of(path: &[u8]) -> Format {
    let known = FORMATS
        .iter()
        .find(|(name, _)| extension(path).eq_ignore_ascii_case(name.as_bytes()));
    known.map_or(Format::Yaml, |&(_, format)| format)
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
    if let Some(for_jq) = first_of(JQ_ONLY) {
        if let Some(for_yq) = for_yq {
            return Err(Error::usage(format_args!(
                "{for_jq} chooses jq's language, which does not go with {for_yq}"
            )));
        }
        let program = settings.jq.compile(cx)?;
        return with_jq::run(cx, settings, program);
    }

    let text = settings.jq.filter.clone().unwrap_or_default();
    let result = match yq::parse(&text.to_str_lossy()) {
        Ok(program) => evaluate(cx, &settings, program),
        Err(Refusal::Invalid(error)) if for_yq.is_none() => {
            match settings.jq.compile(cx).optional()? {
                Some(program) => return with_jq::run(cx, settings, program),
                None => Err(error),
            }
        }
        Err(refusal) => Err(refusal.into()),
    };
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
        if settings.expression.is_some() || (is_file && !jq.is_from_file) {
            jq.files.splice(..0, jq.filter.take());
        }
    }
    jq.filter = jq.filter.take().or(settings.expression.take());
    Ok(())
}

fn evaluate(cx: &Context, settings: &Settings, program: yq::Program) -> Result<()> {
    let jq = &settings.jq;
    let first = jq.files.first().map_or(&b""[..], Vec::as_slice);
    let is_unreadable = ["properties", "ini", "hcl", "tf", "lua"]
        .iter()
        .any(|it| extension(first) == it.as_bytes());
    if is_unreadable && settings.input.is_none() {
        return Err(Error::new(format_args!(
            "the format of {} is not supported",
            quote(first)
        )));
    }
    let usual_output = if settings.input.is_some() {
        Format::Yaml
    } else {
        format_of(first)
    };
    let output = settings.output.unwrap_or(Encoding::Data(usual_output));
    let is_json = output == Encoding::Data(Format::Json);
    let is_flat = matches!(output, Encoding::Shell | Encoding::Data(Format::Json));
    let split_name = settings
        .split_name
        .as_ref()
        .map(|text| yq::parse(&text.to_str_lossy()));
    let job = Job {
        program,
        is_joint: settings.is_joint,
        input: settings.input.unwrap_or(format_of(first)),
        front_matter: settings.front_matter,
        output,
        indent: match jq.indent {
            Some(Indent::Spaces(count)) => count.into(),
            _ => 2,
        },
        has_compact_sequences: settings.has_compact_sequences,
        is_pretty: settings.prefers_yaml,
        unwraps_scalars: settings
            .unwraps_scalars
            .unwrap_or(!is_flat || (is_json && jq.raw_output)),
        omits_separators: settings.omits_separators,
        ends_with_nul: settings.ends_with_nul,
        split_name: split_name.transpose()?,
        needs_truth: jq.exit_status,
        is_in_place: settings.is_in_place,
    };
    let standard_input = [b"-".to_vec()];
    let files = match &jq.files[..] {
        [] if jq.null_input => &[],
        [] => &standard_input[..],
        _ if jq.null_input => {
            return Err(Error::new(
                "cannot pass files in when using null-input flag",
            ));
        }
        files => files,
    };
    if !settings.is_in_place {
        return job.run(cx, files, &cx.out).map(drop);
    }
    if job.split_name.is_some() {
        return Err(Error::new("-i cannot be used with --split-exp"));
    }
    let batch = if job.is_joint { files.len() } else { 1 };
    files
        .chunks(batch)
        .try_for_each(|files| edit(cx, &job, files))
}

/// Replaces the first file, unless the expression fails or has no result.
fn edit(cx: &Context, job: &Job, files: &[Vec<u8>]) -> Result<()> {
    let name = || files[0].as_bstr();
    let path = cx.canonicalize(&files[0]).context(name)?;
    let replacement = cx.replace(&path).context(name)?;
    let out = Output::new(replacement.file().clone());
    if job.run(cx, files, &out)? == 0 {
        return Err(
            Error::new("the expression has no result, so the file is left as it was")
                .context(name()),
        );
    }
    out.flush()
        .and_then(|()| replacement.commit())
        .context(name)
}
