//! yq with yq 4's language, which works on nodes.

use vbash_toolkit::framework::prelude::*;

use super::{Settings, extension, format_of, known_format};
use crate::formats::Format;
use crate::json::Indent;
use crate::yq::{self, Encoding, FrontMatter, Job, Program};

const UNREADABLE: [&str; 5] = ["properties", "ini", "hcl", "tf", "lua"];

pub(super) fn run(cx: &Context, settings: &Settings, program: &Program) -> Result<()> {
    if program.signs.has_comma_after_loop.get() {
        cx.warn("`.[] | A, B` means `(.[] | A), B` in yq 4; for A and B of each item, write `.[] | (A, B)` or use --jq")?;
    }
    let standard_input = [b"-".to_vec()];
    let files = match (&settings.jq.files[..], settings.jq.null_input) {
        ([], true) => &[],
        ([], false) => &standard_input[..],
        (_, true) => {
            return Err(Error::new(
                "cannot pass files in when using null-input flag",
            ));
        }
        (files, false) => files,
    };
    if !settings.is_in_place {
        let job = job(settings, program, files)?;
        return job.run(cx, files, &cx.out).map(drop);
    }
    if settings.split_name.is_some() {
        return Err(Error::new("-i cannot be used with --split-exp"));
    }
    if settings.front_matter == Some(FrontMatter::Extract) {
        return Err(Error::new(
            "-i would drop the text after the front matter: use --front-matter=process",
        ));
    }
    let batch = if settings.is_joint { files.len() } else { 1 };
    for files in files.chunks(batch) {
        edit(cx, &job(settings, program, files)?, files)?;
    }
    Ok(())
}

fn input_format(settings: &Settings, file: &[u8], first: Format) -> Result<Format> {
    if let Some(format) = settings.input {
        return Ok(format);
    }
    if UNREADABLE.iter().any(|it| extension(file) == it.as_bytes()) {
        return Err(Error::new(format_args!(
            "the format of {} is not supported",
            quote(file)
        )));
    }
    Ok(match known_format(file) {
        // JSON that is read as YAML keeps its quotes and brackets, as in yq.
        Some(Format::Json) if first == Format::Yaml => first,
        known => known.unwrap_or(first),
    })
}

fn job<'j>(settings: &Settings, program: &'j Program, files: &[Vec<u8>]) -> Result<Job<'j>> {
    let jq = &settings.jq;
    let first = files.first().map_or(Format::Yaml, |file| format_of(file));
    let inputs = files.iter().map(|file| input_format(settings, file, first));
    let output = settings
        .output
        .unwrap_or(Encoding::Data(settings.usual_output(files)));
    let unwraps_scalars = match output {
        Encoding::Data(Format::Json) => jq.raw_output,
        Encoding::Shell => false,
        _ => true,
    };
    let split_name = settings.split_name.as_ref();
    let split_name = split_name.map(|text| yq::parse(&text.to_str_lossy()));
    Ok(Job {
        program,
        is_joint: settings.is_joint,
        inputs: inputs.collect::<Result<_>>()?,
        front_matter: settings.front_matter,
        output,
        indent: match jq.indent {
            Some(Indent::Spaces(count)) => count.into(),
            _ => 2,
        },
        has_compact_sequences: settings.has_compact_sequences,
        is_pretty: settings.prefers_yaml,
        unwraps_scalars: settings.unwraps_scalars.unwrap_or(unwraps_scalars),
        omits_separators: settings.omits_separators,
        ends_with_nul: settings.ends_with_nul,
        split_name: split_name.transpose()?,
        needs_truth: jq.exit_status,
        is_in_place: settings.is_in_place,
    })
}

/// Replaces the first file, unless the expression fails or has no result.
fn edit(cx: &Context, job: &Job, files: &[Vec<u8>]) -> Result<()> {
    let name = || files[0].as_bstr();
    let path = cx.canonicalize(&files[0]).context(name)?;
    let replacement = cx.replace(&path).context(name)?;
    let out = Output::new(replacement.file().clone());
    if job.run(cx, files, &out)? == 0 {
        let problem = Error::new("the expression has no result, so the file is left as it was");
        return Err(problem.context(name()));
    }
    out.flush().context(name)?;
    replacement.commit().context(name)
}
