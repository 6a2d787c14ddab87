//! yq with jq's language, which works on plain values.

use vbash_toolkit::framework::prelude::*;

use super::{Settings, format_of};
use crate::commands::inputs::{Inputs, Syntax};
use crate::commands::session::{Session, unprintable};
use crate::commands::{print, print_raw};
use crate::formats::{Format, revise_yaml};
use crate::json::Style;
use crate::yq::Encoding;
use crate::{Array, Program, Value};

pub(super) fn run(cx: &Context, settings: Settings, program: Program) -> Result<()> {
    if settings.is_in_place {
        return settings
            .jq
            .files
            .iter()
            .try_for_each(|file| edit(cx, &settings, &program, file));
    }
    let format = settings.output_format(settings.usual_output(&settings.jq.files));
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

impl Settings {
    fn output_format(&self, usual: Format) -> Format {
        let implied = if self.jq.is_compact {
            Format::Json
        } else {
            usual
        };
        match self.output {
            Some(Encoding::Data(format)) => format,
            _ if self.prefers_yaml => Format::Yaml,
            _ => implied,
        }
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
            _ if self.format == Format::Json => print(value, jq, &self.style, self.out),
            Value::String(text) if !is_in_place => print_raw(text, jq, self.out),
            _ => {
                let text = self
                    .format
                    .write(value, &self.style)
                    .map_err(|error| match error {
                        Error::Stopped => error,
                        _ => unprintable(error),
                    })?;
                text.strip_suffix(b"\n")
                    .map_or(Ok(()), |text| print_raw(text, jq, self.out))
            }
        }
    }
}
