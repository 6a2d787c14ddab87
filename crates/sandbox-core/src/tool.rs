//! A sandbox as a tool for a language model.

use crate::{Access, BuiltInPython, HostPattern, Limit, Limits, Network, Sandbox};

const GUARDS: &str = "Secret files such as .env read as empty. Git's hooks and config, CI workflows, and the settings \
of editors, agents and package managers are protected. Only the user can lift either.";

const STATE: &str = "The working folder, variables, functions and files last from call to call. \
set -e, -u, -x and traps end with their call.";

const JOBS: &str = "A command that ends with & runs on as a job, with no time limit, and the call returns at once. \
Later calls reach its servers on localhost, and can kill it by its $!.";

/// What a language model is told about a sandbox. The crate `sandbox` has the tools themselves.
/// A tool of your own fits these texts if its request [leaves jobs](crate::Request::leave_jobs)
/// and has the model's [`timeout`](crate::Request::timeout).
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

    /// Where the tool keeps long output. A snapshot leaves [those files](Self::is_output_file) out.
    pub const OUTPUT_FOLDER: &str = "/tmp/sandbox-output";

    /// Whether the tool gives such a name to a file in [its folder](Self::OUTPUT_FOLDER).
    pub fn is_output_file(name: &[u8]) -> bool {
        let number = name.strip_suffix(b".stdout");
        let number = number.or_else(|| name.strip_suffix(b".stderr"));
        number.is_some_and(|number| number.iter().all(u8::is_ascii_digit))
    }

    /// The JSON schema of its arguments.
    pub const INPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "command": {"type": "string", "description": "The bash script to run. It gets no standard input."},
    "timeout": {"type": "number", "description": "Seconds after which the call is ended. It cannot exceed the sandbox's time limit."}
  },
  "required": ["command"],
  "additionalProperties": false
}"#;

    /// The JSON schema of its result: an [`Output`](crate::Output), and what the tool adds.
    pub const OUTPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "stdout": {"type": "string"},
    "stderr": {"type": "string"},
    "exit_code": {"type": "integer", "description": "124 after a timeout, 130 if cancelled, 137 after another limit."},
    "termination": {"type": "string", "enum": ["exited", "timeout", "cancelled", "limit"]},
    "limit": {"type": "string", "description": "Which limit ended the call, such as time or memory."},
    "stdout_truncated": {"type": "boolean"},
    "stderr_truncated": {"type": "boolean"},
    "duration_ms": {"type": "integer"},
    "denials": {
      "type": "array",
      "description": "What the policy blocked. Only the user can allow it.",
      "items": {"type": "object", "properties": {"kind": {"type": "string"}}, "required": ["kind"]}
    },
    "output_files": {
      "type": "array",
      "description": "For each stream that was cut: its total_bytes, and the path that holds its first bytes, or an error.",
      "items": {
        "type": "object",
        "properties": {
          "stream": {"type": "string", "enum": ["stdout", "stderr"]},
          "total_bytes": {"type": "integer"},
          "path": {"type": "string"},
          "bytes": {"type": "integer"},
          "error": {"type": "string"}
        },
        "required": ["stream", "total_bytes"]
      }
    },
    "commands_not_found": {
      "type": "array",
      "items": {
        "type": "object",
        "properties": {"name": {"type": "string"}, "advice": {"type": "string"}, "remedy": {"type": "object"}},
        "required": ["name", "advice"]
      }
    },
    "jobs": {
      "type": "array",
      "description": "The job that this call left, and those that have ended since the last call, as the tool jobs lists them.",
      "items": {
        "type": "object",
        "properties": {
          "id": {"type": "integer"},
          "pids": {"type": "array", "items": {"type": "integer"}},
          "running": {"type": "boolean"}
        },
        "required": ["id", "pids", "running"]
      }
    },
    "timeout_cut_to": {"type": "number", "description": "The sandbox's time limit in seconds, if timeout was above it."}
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
        let mut lines = vec![format!("{kind} {STATE}")];
        lines.extend(host_commands(sandbox.host_commands()));
        lines.extend(python(sandbox.built_in_python()).map(String::from));

        if let Some(workspace) = &policy.workspace {
            let access = access(workspace.access);
            lines.push(format!("It starts within the project, which {access}."));
        }
        for mount in &policy.mounts {
            lines.push(format!("{} {}.", mount.guest, access(mount.access)));
        }
        for mount in &policy.provided {
            let access = access(mount.access);
            lines.push(format!("{} {access}.", mount.guest));
        }
        if !policy.mounted_paths().is_empty() || !policy.provided.is_empty() {
            lines.push(GUARDS.into());
        }
        lines.push(network(&policy.network));
        if policy.approver.is_some() && policy.network != Network::Any {
            lines.push("A connection to another host may wait for the user's approval.".into());
        }

        let limits = limits(&policy.limits);
        if !limits.is_empty() {
            lines.push(format!("Limits of one call: {}.", limits.join(", ")));
        }
        lines.push(JOBS.into());
        lines.join("\n")
    }

    /// The [`description`](Self::description), and every command of a virtual sandbox.
    pub fn system_prompt(sandbox: &dyn Sandbox) -> String {
        let description = Self::description(sandbox);
        let mut prompt = format!("You have a tool named `{}`. {description}", Self::NAME);
        let commands = sandbox.commands();
        if commands.is_empty() {
            return prompt;
        }
        prompt += if sandbox.host_commands().is_empty() {
            "\nThese are all of its commands. No other program can be run or installed: "
        } else {
            "\nBesides those programs, it has these commands: "
        };
        prompt + &commands.join(" ")
    }
}

fn host_commands(names: &[String]) -> Option<String> {
    if names.is_empty() {
        return None;
    }
    let programs = if names.iter().any(|name| name == "*") {
        "every program of this machine that it lacks".into()
    } else {
        format!("this machine's {}", names.join(", "))
    };
    Some(format!(
        "It also runs {programs}, and programs in the project, such as a virtualenv's or one just built. \
         They share the project, the mounts, /tmp and localhost with the shell, and no other file."
    ))
}

fn python(python: BuiltInPython) -> Option<&'static str> {
    match python {
        BuiltInPython::Absent => None,
        BuiltInPython::NotInstalled => {
            Some("Its python3 and sqlite3 do not work until the user installs their runtime.")
        }
        BuiltInPython::Installed => Some(
            "It has sqlite3, and python3: CPython 3.14 with its standard library and subprocess, \
             but no pip, threads, sockets or C extensions.",
        ),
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
