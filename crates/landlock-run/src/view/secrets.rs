//! What commands see of the proxy that adds secret headers.

use std::sync::Arc;

use sandbox_core::{Policy, Result};
use sandbox_process::environment::Variables;
use sandbox_process::jvm;
use sandbox_process::net::{Guest, Secrets};

use super::{View, java_roots, settings};
use crate::launcher::Tier;

impl View {
    pub(crate) fn set_up_secrets(
        &mut self,
        policy: &Policy,
        tier: Tier,
    ) -> Result<Option<Arc<Secrets>>> {
        if !Secrets::are_needed(policy) {
            return Ok(None);
        }
        let guest = Guest {
            variables: self.environment(Variables::new()),
            workspace: policy.workspace.as_ref().map(|it| it.path.clone()),
            users_root_files: [settings::certificates(), java_roots::stores(&self.layout)].concat(),
            has_mounts: tier == Tier::Full,
        };
        let secrets = Secrets::set_up(policy, &guest, &mut self.layout)?;
        jvm::extend(&mut self.explicit, secrets.variables());
        Ok(Some(secrets))
    }
}
