//! A sandbox as a tool for a language model.

use crate::{Access, HostPattern, Limit, Limits, Network, Sandbox};

const GUARDS: &str = "Secret files such as .env read as empty. Git's hooks and config, CI workflows, and the settings \
of editors, agents and package managers are protected. Only the user can lift either.";

/// What a language model is told about a sandbox. The crate `sandbox` has the tools themselves.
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

    /// The JSON schema of its result, an [`Output`](crate::Output).
    pub const OUTPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "stdout": {"type": "string"},
    "stderr": {"type": "string"},
    "exit_code": {"type": "integer", "description": "124 after a timeout, 130 if cancelled, 137 after another limit."},
    "termination": {"type": "string", "enum": ["exited", "timeout", "cancelled", "limit"]},
    "limit": {"type": "string", "description": "Which limit, if the termination is limit."},
    "stdout_truncated": {"type": "boolean"},
    "stderr_truncated": {"type": "boolean"},
    "duration_ms": {"type": "integer"},
    "denials": {
      "type": "array",
      "description": "What the policy blocked. Only the user can allow it.",
      "items": {"type": "object", "properties": {"kind": {"type": "string"}}, "required": ["kind"]}
    }
  },
  "required": [
    "stdout", "stderr", "exit_code", "termination", "stdout_truncated", "stderr_truncated", "duration_ms", "denials"
  ]
}"#;

    /// What it does, with the files, network and limits that `sandbox` has now. It names no host path.
    pub fn description(sandbox: &dyn Sandbox) -> String {
        let policy = sandbox.policy();
        let kind = if sandbox.commands().is_empty() {
            "Runs a bash script in a sandbox, with this machine's programs."
        } else {
            "Runs a bash script in a virtual sandbox that has bash 5.2, the usual GNU tools and files of its own."
        };
        let state = "The working folder, variables, functions and files last from call to call.";
        let mut lines = vec![format!("{kind} {state}")];

        if let Some(workspace) = &policy.workspace {
            let access = access(workspace.access);
            lines.push(format!("It starts in the project folder, which {access}."));
        }
        for mount in &policy.mounts {
            lines.push(format!("{} {}.", mount.guest, access(mount.access)));
        }
        if !policy.mounted_paths().is_empty() {
            lines.push(GUARDS.into());
        }
        lines.push(network(&policy.network));

        let limits = limits(&policy.limits);
        if !limits.is_empty() {
            lines.push(format!("Limits of one call: {}.", limits.join(", ")));
        }
        lines.push("A call ends only when its background jobs have ended.".into());
        lines.join("\n")
    }

    /// The [`description`](Self::description), and every command of a virtual sandbox.
    pub fn system_prompt(sandbox: &dyn Sandbox) -> String {
        let description = Self::description(sandbox);
        let mut prompt = format!("You have a tool named `{}`. {description}", Self::NAME);
        let commands = sandbox.commands();
        if !commands.is_empty() {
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

fn network(network: &Network) -> String {
    match network {
        Network::Deny => "There is no network.".into(),
        Network::Hosts(hosts) => format!(
            "The network is closed, except for {}.",
            HostPattern::join(hosts)
        ),
        Network::Any => "The network is open.".into(),
    }
}

/// The limits that are in force.
fn limits(limits: &Limits) -> Vec<String> {
    let mut phrases = Vec::new();
    if let Limit::Max(_) = limits.time {
        phrases.push(format!("time {}", limits.time));
    }
    if let Limit::Max(_) = limits.memory {
        phrases.push(format!("memory {}", limits.memory));
    }
    if let Limit::Max(_) = limits.disk {
        phrases.push(format!("disk {}", limits.disk));
    }
    if let Limit::Max(count) = limits.processes {
        phrases.push(format!("{count} processes"));
    }
    if let Limit::Max(count) = limits.commands {
        phrases.push(format!("{count} commands"));
    }
    phrases
}
