//! Opening the backend that the options name, and keeping its state in a session.

use sandbox_core::{Network, Policy, Result, Sandbox};
use vbash::Vbash;

use crate::options::Options;
use crate::session::Session;
use crate::values::Backend;
use crate::{linux, report};

/// A sandbox, and the session that it came from.
pub struct Opened {
    backend: Backend,
    kind: Kind,
    session: Option<Session>,
}

enum Kind {
    Virtual(Box<Vbash>),
    Linux(linux::Opened),
}

/// How many calls a sandbox is opened for.
#[derive(Clone, Copy, PartialEq)]
pub enum Calls {
    One,
    Many,
}

impl Opened {
    pub fn new(backend: Backend, options: &Options, policy: Policy, calls: Calls) -> Result<Self> {
        if policy.network == Network::Any {
            report::say(
                "warning: the network is unrestricted; name the hosts with --allow-net-out=HOST,...",
            );
        }
        let session = options.session.as_deref().map(Session::open).transpose()?;
        let state = session
            .as_ref()
            .map(|session| session.load(backend))
            .transpose()?
            .flatten();
        let changes_dir = session.as_ref().map(Session::changes_dir);
        let kind = if backend == Backend::Virtual {
            let builder = changes_dir.into_iter().fold(
                virtual_builder(policy.clone()),
                vbash::Builder::keep_changes_in,
            );
            let build = |builder: vbash::Builder| match session.as_ref().zip(state) {
                Some((session, state)) => builder
                    .restore(&state)
                    .map_err(|error| session.blame(backend, error)),
                None => builder.build(),
            };
            Kind::Virtual(Box::new(match options.host_command[..] {
                [] => build(builder)?,
                _ => linux::with_host_commands(builder, options, &policy, build)?,
            }))
        } else {
            let state =
                (session.is_some() || calls == Calls::Many).then(|| state.unwrap_or_default());
            Kind::Linux(linux::Opened::new(
                backend,
                options,
                policy,
                state,
                changes_dir.as_deref(),
            )?)
        };
        Ok(Self {
            backend,
            kind,
            session,
        })
    }

    pub fn sandbox(&mut self) -> &mut dyn Sandbox {
        match &mut self.kind {
            Kind::Virtual(bash) => &mut **bash,
            Kind::Linux(opened) => opened.sandbox(),
        }
    }

    pub fn as_virtual(&self) -> Option<&Vbash> {
        if let Kind::Virtual(bash) = &self.kind {
            Some(bash)
        } else {
            None
        }
    }

    /// Writes the state to the session, if there is one.
    pub fn save(&self) -> Result<()> {
        let Some(session) = &self.session else {
            return Ok(());
        };
        match &self.kind {
            Kind::Virtual(bash) => session.save(self.backend, &bash.snapshot()?),
            Kind::Linux(opened) => session.save(self.backend, opened.shell_state()),
        }
    }
}

/// Whoever types a path allows it.
fn virtual_builder(policy: Policy) -> vbash::Builder {
    let hosts = policy
        .workspace
        .iter()
        .map(|workspace| &workspace.path)
        .chain(policy.mounts.iter().map(|mount| &mount.host));
    hosts
        .fold(Vbash::builder(), |builder, host| {
            builder.allow_mounts_under(host)
        })
        .policy(policy)
}
