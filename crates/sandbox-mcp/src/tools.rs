//! The four tools.

use std::io::Write;
use std::path::{Path, PathBuf};

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use sandbox_core::{
    BashTool, CancelHandle, Denial, Error, Exit, Io, Request, Result, Sandbox, Sink, Stdin,
};
use sandbox_overlay::{Changes, DiffStyle};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::Host;
use crate::clip::{Clip, END_BYTES};

type Handler = fn(&mut dyn Host, Value, &CancelHandle) -> Result<CallToolResult>;

pub(crate) fn find(name: &str) -> Option<Handler> {
    Some(match name {
        BashTool::NAME => bash,
        "read_file" => read_file,
        "write_file" => write_file,
        "changes" => changes,
        _ => return None,
    })
}

pub(crate) fn describe(sandbox: &dyn Sandbox) -> Vec<Tool> {
    let parse = |schema: &str| serde_json::from_str::<JsonObject>(schema).unwrap_or_default();
    let object = |properties: Value, required: &[&str]| {
        parse(
            &json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
                .to_string(),
        )
    };
    let path = json!({"type": "string", "description": "Absolute, or relative to the shell's working folder."});
    let cut = format!("Of a longer text, only the first and the last {END_BYTES} bytes are shown.");
    let overlay = match sandbox.changes_dir() {
        Some(_) => {
            "Shows as a diff what has been changed in the overlay. Only the user can apply it to the real files."
        }
        None => {
            "Shows what has been changed in an overlay. This sandbox has none, so the tool fails."
        }
    };
    let filters = json!({
        "paths": {"type": "array", "items": {"type": "string"}, "description": "Only these, from the project's top."},
        "stat": {"type": "boolean", "description": "One line for each file."},
    });
    let read_only = || ToolAnnotations::new().read_only(true);
    vec![
        Tool::new(
            BashTool::NAME,
            format!("{}\n{cut}", BashTool::description(sandbox)),
            parse(BashTool::INPUT_SCHEMA),
        )
        .with_raw_output_schema(parse(BashTool::OUTPUT_SCHEMA).into()),
        Tool::new(
            "read_file",
            format!("Reads a UTF-8 text file in the sandbox. {cut}"),
            object(json!({"path": path}), &["path"]),
        )
        .annotate(read_only()),
        Tool::new(
            "write_file",
            "Creates or overwrites a file in the sandbox, and creates its folders.",
            object(
                json!({"path": path, "content": {"type": "string"}}),
                &["path", "content"],
            ),
        ),
        Tool::new("changes", overlay, object(filters, &[])).annotate(read_only()),
    ]
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments)
        .map_err(|error| Error::InvalidRequest(format!("invalid arguments: {error}")))
}

fn text(text: String) -> Result<CallToolResult> {
    Ok(CallToolResult::success(vec![ContentBlock::text(text)]))
}

fn bash(host: &mut dyn Host, arguments: Value, cancel: &CancelHandle) -> Result<CallToolResult> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        command: String,
    }
    let request = Request::script(parse::<Arguments>(arguments)?.command).cancelled_by(cancel);
    let (mut stdout, mut stderr) = (Clip::default(), Clip::default());
    let exit = host.sandbox().run(
        request,
        Io::new(
            Stdin::Empty,
            Sink::Writer(&mut stdout),
            Sink::Writer(&mut stderr),
        ),
    )?;
    host.save()?;

    let (stdout_truncated, stderr_truncated) = (stdout.is_cut(), stderr.is_cut());
    let (stdout, stderr) = (stdout.into_text(), stderr.into_text());
    let mut sections = vec![stdout.clone()];
    sections.extend((!stderr.is_empty()).then(|| format!("[stderr]\n{stderr}")));
    sections.extend(
        host.sandbox()
            .denials()
            .iter()
            .filter_map(|denial| match denial {
                Denial::Network { host, port } => Some(format!(
                    "[the policy blocked a connection to {host}:{port}]\n"
                )),
                _ => None,
            }),
    );
    sections.extend((!exit.success()).then(|| format!("[{exit}]")));
    let shown = sections.into_iter().fold(String::new(), |shown, section| {
        let separator = if shown.is_empty() || shown.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        shown + separator + &section
    });
    let mut result = text(shown)?;
    // A status that is not 0 is an answer, as from `grep` or `test`.
    result.is_error = Some(!matches!(exit, Exit::Code(_)));
    result.structured_content = Some(json!({
        "stdout": stdout,
        "stderr": stderr,
        "exit_code": exit.status(),
        "termination": exit.termination(),
        "stdout_truncated": stdout_truncated,
        "stderr_truncated": stderr_truncated,
    }));
    Ok(result)
}

fn read_file(host: &mut dyn Host, arguments: Value, _: &CancelHandle) -> Result<CallToolResult> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        path: String,
    }
    let Arguments { path } = parse(arguments)?;
    let content = host.sandbox().files().read(path.as_bytes())?;
    // A model that wrote a lossy copy back would damage the file.
    if let Err(error) = str::from_utf8(&content) {
        return Err(Error::InvalidRequest(format!(
            "{path} is not UTF-8 text ({error}); use bash, with iconv or xxd"
        )));
    }
    let mut clip = Clip::default();
    clip.write_all(&content)
        .map_err(|error| Error::io(path, error))?;
    text(clip.into_text())
}

fn write_file(host: &mut dyn Host, arguments: Value, _: &CancelHandle) -> Result<CallToolResult> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Arguments {
        path: String,
        content: String,
    }
    let Arguments { path, content } = parse(arguments)?;
    host.sandbox()
        .files()
        .write(path.as_bytes(), content.as_bytes())?;
    host.save()?;
    text(format!("Wrote {} bytes to {path}.", content.len()))
}

fn changes(host: &mut dyn Host, arguments: Value, _: &CancelHandle) -> Result<CallToolResult> {
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Arguments {
        paths: Vec<PathBuf>,
        stat: bool,
    }
    let Arguments { paths, stat } = parse(arguments)?;
    let paths: Vec<&Path> = paths.iter().map(PathBuf::as_path).collect();
    let (changes, mut clip) = (Changes::of(host.sandbox())?, Clip::default());
    changes.diff(
        &paths,
        if stat {
            DiffStyle::Stat
        } else {
            DiffStyle::Text
        },
        &mut clip,
    )?;
    match clip.into_text() {
        shown if shown.is_empty() => text("No file has changed.".into()),
        shown => text(shown),
    }
}
