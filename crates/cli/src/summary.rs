//! Keeps the report after a run short.

use sandbox::{Denial, Key, Remedy};

use crate::report::in_flags;

/// Up to this many of a kind get a line each.
const FEW: usize = 4;
/// A grant for more hosts than these is one that nobody reads before pasting it.
const MOST_HOSTS: usize = 12;

/// The lines for `denials`. `describe` words a single one.
pub fn of_denials(denials: &[Denial], describe: fn(&Denial) -> String) -> Vec<String> {
    let mut groups: Vec<Vec<&Denial>> = Vec::new();
    for denial in denials {
        match groups.iter_mut().find(|group| are_alike(group[0], denial)) {
            Some(group) => group.push(denial),
            None => groups.push(vec![denial]),
        }
    }
    let mut lines = Vec::new();
    for group in groups {
        let hosts: Vec<String> = group.iter().filter_map(|it| host_to_grant(it)).collect();
        let shown = if hosts.len() > FEW {
            let hosts = &hosts[..hosts.len().min(MOST_HOSTS)];
            let remedy = in_flags(&Remedy::allow(Key::AllowNetOut, hosts.join(",")));
            lines.push(format!("blocked {} hosts; {remedy}", hosts.len()));
            hosts.len()
        } else {
            lines.extend(group.iter().take(FEW).map(|denial| describe(denial)));
            FEW
        };
        if group.len() > shown {
            let more = group.len() - shown;
            lines.push(format!(
                "and {more} more like that, which `sandbox run --json` lists"
            ));
        }
    }
    lines
}

fn are_alike(one: &Denial, other: &Denial) -> bool {
    if host_to_grant(one).is_some() || host_to_grant(other).is_some() {
        return host_to_grant(one).is_some() && host_to_grant(other).is_some();
    }
    match (one, other) {
        // The user must hear of each file that was moved.
        (Denial::SetAside { .. }, _) => false,
        (Denial::Read { guard, .. }, Denial::Read { guard: same, .. })
        | (Denial::Write { guard, .. }, Denial::Write { guard: same, .. }) => guard == same,
        _ => one.kind() == other.kind(),
    }
}

fn host_to_grant(denial: &Denial) -> Option<String> {
    match denial.remedy()? {
        Remedy::Allow {
            key: Key::AllowNetOut,
            value,
        } => value,
        _ => None,
    }
}
