//! A sandbox as a tool for a language model.

use crate::{Access, Network, Sandbox};

/// What a language model is told about a sandbox. The MCP server and the Java SDK give the same texts.
///
/// ```
/// # fn register(name: &str, description: &str, schema: &str) {}
/// # fn example(sandbox: &dyn sandbox_core::Sandbox) {
/// use sandbox_core::BashTool;
///
/// register(BashTool::NAME, &BashTool::description(sandbox), BashTool::INPUT_SCHEMA);
/// # }
/// ```
#[non_exhaustive]
pub struct BashTool;

impl BashTool {
    /// The tool's name.
    pub const NAME: &str = "bash";

    /// The JSON schema of its argument.
    pub const INPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "command": {"type": "string", "description": "The bash script to run. It gets no standard input."}
  },
  "required": ["command"],
  "additionalProperties": false
}"#;

    /// The JSON schema of its result.
    pub const OUTPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "stdout": {"type": "string"},
    "stderr": {"type": "string"},
    "exit_code": {"type": "integer", "description": "124 after a timeout, 130 if cancelled, 137 after another limit."},
    "termination": {"type": "string", "enum": ["exited", "timeout", "cancelled", "limit"]},
    "stdout_truncated": {"type": "boolean"},
    "stderr_truncated": {"type": "boolean"}
  },
  "required": ["stdout", "stderr", "exit_code", "termination", "stdout_truncated", "stderr_truncated"]
}"#;

    /// What it does, with the files, network and limits that `sandbox` has now. It names no host path.
    pub fn description(sandbox: &dyn Sandbox) -> String {
        let policy = sandbox.policy();
        let kind = if sandbox.commands().is_empty() {
            "Runs a bash script in a sandbox, with this machine's programs."
        } else {
            "Runs a bash script in a virtual sandbox that has bash 5.2, the usual GNU tools and files of its own."
        };
        let mut lines = vec![format!(
            "{kind} The working folder, variables, functions and files last from call to call."
        )];
        lines.extend(policy.workspace.iter().map(|found| {
            format!(
                "It starts in the project folder, which {}.",
                access(found.access)
            )
        }));
        lines.extend(
            policy
                .mounts
                .iter()
                .map(|mount| format!("{} {}.", mount.guest, access(mount.access))),
        );
        lines.push(match &policy.network {
            Network::Deny => "There is no network.".into(),
            Network::Hosts(hosts) => format!("The network is closed, except for {}.", list(hosts)),
            Network::Any => "The network is open.".into(),
        });
        let limits = &policy.limits;
        let limits = [
            limits
                .time
                .or(None)
                .map(|_| format!("time {}", limits.time)),
            limits
                .memory
                .or(None)
                .map(|_| format!("memory {}", limits.memory)),
            limits
                .processes
                .or(None)
                .map(|count| format!("{count} processes")),
            limits
                .commands
                .or(None)
                .map(|count| format!("{count} commands")),
        ];
        let limits = list(limits.iter().flatten());
        lines.extend((!limits.is_empty()).then(|| format!("Limits of one call: {limits}.")));
        lines.push("A call ends only when its background jobs have ended.".into());
        lines.join("\n")
    }

    /// The [`description`](Self::description), and every command of a virtual sandbox.
    pub fn system_prompt(sandbox: &dyn Sandbox) -> String {
        let mut prompt = format!(
            "You have a tool named `{}`. {}",
            Self::NAME,
            Self::description(sandbox)
        );
        if let commands @ [_, ..] = &sandbox.commands()[..] {
            prompt += "\nThese are all of its commands. No other program can be run or installed: ";
            prompt += &commands.join(" ");
        }
        prompt
    }
}

fn access(access: Access) -> &'static str {
    match access {
        Access::ReadOnly => "is read-only",
        Access::ReadWrite => "is writable: changes there are real",
        Access::Overlay => {
            "is writable: the user reviews changes there before they reach the real files"
        }
    }
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
