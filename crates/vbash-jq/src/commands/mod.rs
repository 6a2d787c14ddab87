//! The commands: jq, and yq for other formats.

mod inputs;
mod options;
mod session;
mod yq;

use vbash_toolkit::framework::Command;
use vbash_toolkit::framework::prelude::*;

use self::inputs::{Inputs, Syntax};
use self::options::{OPTIONS, Settings};
use self::session::{Session, USAGE_ERROR};
use crate::Value;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[&JQ, &yq::YQ];

static JQ: Tool<Settings> = Tool::new(
    "jq",
    "[OPTION]... FILTER [FILE]...\n[OPTION]... --args FILTER [STRING]...\n[OPTION]... --jsonargs FILTER [JSON]...",
    "Filter and transform JSON",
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
    "The language is jq 1.8's. A filter may nest 2,000 levels, and JSON text 10,000. Years run from -9999 to 9999.\n\
     foreach, and variables bound by a pattern, cannot be part of a path expression.\n\
     A syntax error names the first problem only. After an empty match, a search moves on by a character, not a byte.",
);

fn run(cx: &Context, mut settings: Settings, _: Operands) -> Result<()> {
    let program = settings.compile(cx)?;
    let syntax = if settings.raw_input {
        Syntax::Lines
    } else {
        Syntax::Json {
            is_streaming: settings.stream,
            is_sequence: settings.sequence,
        }
    };
    let style = settings.style(cx)?;
    let session = Session::new(
        cx,
        &settings,
        Inputs::new(cx, &settings, settings.files.clone(), syntax),
    );
    session.run(&program, &mut |value| {
        print(value, &settings, &style, &cx.out)
    })
}

/// Writes one output as jq does.
fn print(
    value: &Value,
    settings: &Settings,
    style: &crate::json::Style,
    out: &Output,
) -> Result<()> {
    match value {
        Value::String(text) if settings.raw_output && !style.ascii => {
            print_raw(text, settings, out)
        }
        _ => {
            if settings.sequence {
                out.byte(b'\x1e')?;
            }
            crate::json::print(value, style, |piece| out.write(piece))?;
            print_raw(b"", settings, out)
        }
    }
}

/// Writes `text`, and ends the output.
fn print_raw(text: &[u8], settings: &Settings, out: &Output) -> Result<()> {
    if settings.terminator == Some(b"\0") && text.contains(&0) {
        return Err(session::unprintable(
            "Cannot dump a string containing NUL with --raw-output0 option",
        ));
    }
    out.write(text)?;
    out.write(settings.terminator.unwrap_or(b"\n"))?;
    if settings.is_unbuffered {
        out.flush()
    } else {
        Ok(())
    }
}
