//! Making a sandbox from what `Bash.Builder` recorded: settings, each a name and its values.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use vbash::{Access, Builder, Error, Mount, Network, Policy, Sandbox, Vbash};

use crate::bridge::Peer;
use crate::command;
use crate::failure::{Failure, Result};
use crate::fields::Fields;

pub(crate) fn build(mut fields: Fields, commands: Option<Peer>) -> Result<Vbash> {
    let (mut builder, mut policy) = (Vbash::builder(), Policy::new());
    let (mut files, mut hosts, mut snapshot) = (Vec::new(), Vec::new(), None);
    while !fields.is_empty() {
        match (&*fields.text()?, &commands) {
            ("cwd", _) => builder = builder.working_dir(fields.text()?),
            ("username", _) => builder = builder.username(fields.text()?),
            ("hostname", _) => builder = builder.hostname(fields.text()?),
            ("mount-prefix", _) => builder = builder.allow_mounts_under(fields.text()?),
            ("changes-dir", _) => builder = builder.keep_changes_in(fields.text()?),
            ("secret-header", _) => {
                builder = builder.secret_header(fields.text()?, fields.text()?, fields.text()?)
            }
            ("clock", _) => builder = builder.fixed_clock(time(fields.parse()?, fields.parse()?)?),
            ("seed", _) => builder = builder.random_seed(fields.parse::<i64>()?.cast_unsigned()),
            ("command", Some(peer)) => {
                builder = command::register(builder, fields.text()?, peer.clone())
            }
            ("env", _) => policy = policy.env(fields.text()?, fields.text()?),
            ("mount", _) => policy.mounts.push(mount(&mut fields)?),
            ("host", _) => hosts.push(fields.text()?.parse()?),
            ("time", _) => policy.limits.time = fields.text()?.parse()?,
            ("memory", _) => policy.limits.memory = fields.text()?.parse()?,
            ("processes", _) => policy.limits.processes = fields.text()?.parse()?,
            ("commands", _) => policy.limits.commands = fields.text()?.parse()?,
            ("captured-output", _) => policy.limits.captured_output = fields.text()?.parse()?,
            ("streamed-output", _) => policy.limits.streamed_output = fields.text()?.parse()?,
            ("file", _) => files.push((fields.bytes()?, fields.bytes()?)),
            ("snapshot", _) => snapshot = Some(fields.bytes()?),
            (other, _) => return Err(Failure::unknown(other)),
        }
    }
    if !hosts.is_empty() {
        policy.network = Network::Hosts(hosts);
    }
    let mut bash = start(builder, policy, snapshot.as_deref())?;
    // What a snapshot holds is newer than the first content of a file.
    files.retain(|(path, _)| snapshot.is_none() || bash.files().info(path).is_err());
    files
        .iter()
        .try_for_each(|(path, content)| bash.files().write(path, content))?;
    Ok(bash)
}

fn time(seconds: i64, nanoseconds: u32) -> Result<SystemTime> {
    let time = seconds
        .try_into()
        .ok()
        .and_then(|seconds| UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds)));
    Ok(time.ok_or_else(|| {
        Error::InvalidPolicy("the fixed clock is before 1970, or too far ahead".into())
    })?)
}

fn start(builder: Builder, mut policy: Policy, snapshot: Option<&[u8]>) -> Result<Vbash> {
    let complete = builder.clone().policy(policy.clone());
    let outcome = match snapshot {
        Some(snapshot) => complete.restore(snapshot),
        None => complete.build(),
    };
    outcome.map_err(|error| {
        // A refused mount has a status of its own, and shows by the other settings being fine.
        policy.mounts.clear();
        if matches!(error, Error::InvalidPolicy(_)) && builder.policy(policy).build().is_ok() {
            Failure::invalid(error)
        } else {
            error.into()
        }
    })
}

pub(crate) fn mount(fields: &mut Fields) -> Result<Mount> {
    let (guest, host) = (fields.text()?, fields.text()?);
    let access = match &*fields.text()? {
        "READ_ONLY" => Access::ReadOnly,
        "READ_WRITE" => Access::ReadWrite,
        "OVERLAY" => Access::Overlay,
        other => return Err(Failure::unknown(other)),
    };
    Ok(Mount::new(host, guest, access))
}
