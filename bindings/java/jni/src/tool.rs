//! `BashTool`: a sandbox as a language model sees it.

use serde::Deserialize;
use serde_json::{Value, json};
use vbash::{BashTool, CancelHandle, Request, Sandbox, Stdin, Vbash};

use crate::failure::Result;
use crate::fields::{Reply, field};

pub(crate) fn constants() -> Reply {
    [
        BashTool::NAME,
        BashTool::INPUT_SCHEMA,
        BashTool::OUTPUT_SCHEMA,
    ]
    .map(field)
    .into()
}

pub(crate) fn describe(bash: &Vbash) -> Reply {
    vec![
        BashTool::description(bash).into(),
        BashTool::system_prompt(bash).into(),
    ]
}

/// The reply is how the call ended and its result, or `invalid` and a message.
pub(crate) fn call(bash: &mut Vbash, cancel: &CancelHandle, arguments: &[u8]) -> Result<Reply> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        command: String,
    }
    let command = match serde_json::from_slice(arguments)
        .map(Value::Object)
        .and_then(serde_json::from_value)
    {
        Ok(Arguments { command }) => command,
        Err(error) => {
            return Ok(vec![
                field("invalid"),
                field(format_args!("invalid arguments: {error}")),
            ]);
        }
    };
    let output = bash.capture(Request::script(command).cancelled_by(cancel), Stdin::Empty)?;
    Ok(vec![field(output.exit.termination()), field(json!(output))])
}
