//! The settings that are Java code. One peer, a `Callbacks`, answers for them all.

use std::path::Path;
use std::sync::Arc;

use sandbox::{Access, Builder, Config, HostPattern, Permissions, ProvidedMount};

use crate::bridge::Peer;
use crate::failure::{Failure, Result, Status};
use crate::fields::Fields;
use crate::provider::JavaFiles;
use crate::settings::access;
use crate::{command, events};

#[derive(Default)]
pub(crate) struct Callbacks {
    commands: Vec<String>,
    has_listener: bool,
    has_approver: bool,
    /// The hosts that the approver is asked about. Without any, it is asked about all.
    approvable: Vec<HostPattern>,
    /// Each has its path in the sandbox, and its index in Java.
    providers: Vec<(String, usize, Access)>,
    lazy_files: Vec<(String, usize)>,
}

impl Callbacks {
    pub fn read(&mut self, fields: &mut Fields) -> Result<()> {
        match &*fields.text()? {
            "command" => self.commands.push(fields.text()?),
            "listener" => self.has_listener = true,
            "approver" => self.has_approver = true,
            "approvable" => self.approvable.push(fields.text()?.parse()?),
            "provider" => {
                self.providers
                    .push((fields.text()?, fields.parse()?, access(fields)?));
            }
            "lazy-file" => self.lazy_files.push((fields.text()?, fields.parse()?)),
            other => return Err(Failure::unknown(other)),
        }
        Ok(())
    }

    /// Whether `path` names a provider's file, and so none of the host's.
    pub fn provides(&self, path: &Path) -> bool {
        self.providers.iter().any(|(guest, _, access)| {
            ProvidedMount::new(guest, *access).is_ok_and(|mount| mount.holds(path))
        })
    }

    /// The library asks only about hosts that are permitted.
    pub fn permit_approvals(
        &self,
        mut permissions: Permissions,
        config: &Config,
        is_tenants: bool,
    ) -> Result<Permissions> {
        if !self.has_approver {
            return Ok(permissions);
        }
        if self.approvable.is_empty() {
            // Only a list of hosts keeps a tenant's names under a wildcard from private addresses.
            if is_tenants {
                let message = "for a tenant, Builder.approveHosts needs the hosts to ask about";
                return Err(Failure::new(Status::InvalidConfiguration, message));
            }
            return Ok(permissions.allow_any_net_out());
        }
        // Otherwise a tenant could grant itself these hosts, and nobody would be asked.
        permissions.check(config)?;
        for pattern in &self.approvable {
            permissions = permissions.allow_net_out(pattern.clone());
        }
        Ok(permissions)
    }

    pub fn register(self, mut builder: Builder, peer: &Peer) -> Builder {
        for name in self.commands {
            builder = command::register(builder, name, peer.clone());
        }
        if self.has_listener {
            let peer = peer.clone();
            builder = builder.on_event(move |event| events::tell(&peer, event));
        }
        if self.has_approver {
            let peer = peer.clone();
            builder = builder.approve_hosts(move |host, port| events::ask(&peer, host, port));
        }
        let files = |index| JavaFiles {
            callbacks: peer.clone(),
            index,
        };
        for (guest, index, access) in self.providers {
            builder = builder.provider(guest, Arc::new(files(index)), access);
        }
        for (path, index) in self.lazy_files {
            let file = files(index);
            builder = builder.lazy_file(path, move || file.content());
        }
        builder
    }
}
