//! Inputs, standard error, halting and modules.

use jaq_core::Exn;
use jaq_core::box_iter::box_once;
use vbash_kernel::or_unwind;

use super::{Context, Native, Outputs, Parameter, Stream, one, public_names};
use crate::engine::catchable;
use crate::lower::module_metadata;
use crate::{Host, Outcome, Text, Value};

pub(super) const NATIVES: &[Native] = &[
    Native::new("input", &[], Outputs::Many, |(context, _)| {
        one(context
            .data()
            .host
            .next_input()
            .and_then(|input| input.ok_or_else(|| error!("break"))))
    }),
    Native::new("inputs", &[], Outputs::Many, |(context, _)| {
        Box::new(std::iter::from_fn(move || {
            context
                .data()
                .host
                .next_input()
                .map_err(Into::into)
                .transpose()
        }))
    }),
    function!("input_filename", runtime, |_| Ok(runtime
        .host
        .input_position()
        .0)),
    function!("input_line_number", runtime, |_| Ok(
        (runtime.host.input_position().1 as f64).into()
    )),
    function!("debug", runtime, |input| {
        write_json_line(
            runtime.host,
            &Value::from_iter(["DEBUG:".into(), input.clone()]),
        );
        Ok(input)
    }),
    function!("stderr", runtime, |input| {
        or_unwind(runtime.host.write_stderr(&input.to_text()));
        Ok(input)
    }),
    Native::new("halt", &[], Outputs::One, |_| box_once(Err(Exn::halt(0)))),
    Native::new(
        "halt_error",
        &[Parameter::Value],
        Outputs::One,
        |(context, input)| halt_error(context, &input),
    ),
    function!("builtins", |_| Ok(public_names())),
    function!("modulemeta", runtime, |input| {
        let name = input
            .as_text()
            .ok_or_else(|| error!("modulemeta input module name must be a string"))?;
        module_metadata(name, &runtime.program.linkage, runtime.host.process()).map_err(catchable)
    }),
    function!("get_search_list", runtime, |_| {
        Ok(runtime
            .program
            .linkage
            .search_list()
            .into_iter()
            .map(|path| Value::from(Text::lossy(path)))
            .collect())
    }),
    function!("get_prog_origin", runtime, |_| Ok(Text::lossy(
        &runtime.program.linkage.origin
    )
    .into())),
];

fn write_json_line(host: &dyn Host, value: &Value) {
    let mut line = value.to_json();
    line.push(b"\n");
    or_unwind(host.write_stderr(&line));
}

fn halt_error<'a>(mut context: Context<'a>, input: &Value) -> Stream<'a> {
    let Some(status) = context.pop_var().as_f64() else {
        return one(Err(input.error("halt_error/1: number required")));
    };
    match input {
        Value::Null => {}
        Value::String(text) => or_unwind(context.data().host.write_stderr(text)),
        _ => write_json_line(context.data().host, input),
    }
    box_once(Err(Exn::halt(status as i32)))
}
