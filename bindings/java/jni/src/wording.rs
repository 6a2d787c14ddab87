//! Remedies, in the words of someone who has a `Bash.Builder`.

use sandbox::{Key, Remedy};

pub(crate) fn in_builder_calls(remedy: &Remedy) -> String {
    // A key that has no method is given in a policy file, by its own name.
    as_call(remedy).unwrap_or_else(|| remedy.to_string())
}

fn as_call(remedy: &Remedy) -> Option<String> {
    Some(match remedy {
        Remedy::Allow { key, value } => format!("allow it with {}", call(*key, value.as_deref())?),
        Remedy::Set { key, value } => format!("call {}", call(*key, value.as_deref())?),
        Remedy::Unset { key } => format!("leave {} out", call(*key, None)?),
        Remedy::Raise { key } => format!("raise it with {}", call(*key, None)?),
        Remedy::Permit {
            key: Key::Mount | Key::Workspace | Key::AllowRead | Key::AllowWrite,
        } => {
            "permit it with Builder.allowMountsUnder, or allowTenantMountsUnder for a tenant".into()
        }
        Remedy::Permit { key } => format!("permit it with {}", call(*key, None)?),
        Remedy::InstallPython => "install it with PythonRuntime.installer().install()".into(),
        Remedy::Diagnose => "see BashkitRuntime.diagnose()".into(),
        _ => return None,
    })
}

fn call(key: Key, value: Option<&str>) -> Option<String> {
    let method = method(key)?;
    Some(match (key, value) {
        (Key::Backend, Some(name)) => format!("Builder.{method}(Backend.{})", name.to_uppercase()),
        (Key::AllowRead | Key::AllowWrite | Key::Audit, Some(path)) => {
            format!("Builder.{method}(Path.of({path:?}))")
        }
        // A mount's value is one text, where the method takes two.
        (Key::Mount, _) | (_, None) => format!("Builder.{method}"),
        (_, Some(value)) => format!("Builder.{method}({value:?})"),
    })
}

fn method(key: Key) -> Option<&'static str> {
    Some(match key {
        Key::AcceptGap => "acceptGap",
        Key::AllowNetOut => "allowNetwork",
        Key::AllowRead => "allowRead",
        Key::AllowWrite => "allowWrite",
        Key::Audit => "audit",
        Key::Backend => "backend",
        Key::Cwd => "cwd",
        Key::Deny => "deny",
        Key::FixedClock => "fixedClock",
        Key::HostCommand => "hostCommand",
        Key::Hostname => "hostname",
        Key::MaxCapturedOutput => "maxOutputBytes",
        Key::MaxCommands => "maxCommands",
        Key::MaxDisk => "maxDiskBytes",
        Key::MaxMemory => "maxMemoryBytes",
        Key::MaxOutput => "maxStreamedBytes",
        Key::MaxProcesses => "maxProcesses",
        Key::Mount => "mount",
        Key::RandomSeed => "randomSeed",
        Key::Session => "session",
        Key::Timeout => "timeout",
        Key::Username => "username",
        Key::Workspace => "workspace",
        _ => return None,
    })
}
