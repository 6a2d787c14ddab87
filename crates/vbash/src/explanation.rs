//! A virtual sandbox's policy in words.

use std::ffi::OsStr;

use sandbox_core::explain::{self, Subject};

use crate::Vbash;

impl Vbash {
    pub(crate) fn explanation(&self, subject: Option<&OsStr>) -> String {
        let setup = &self.setup;
        match subject.map(Subject::new) {
            Some(Subject::Path(path)) => {
                if let Some(guard) = self
                    .guards
                    .as_ref()
                    .and_then(|guards| guards.guard_on(&path))
                    .or_else(|| self.provided_guard_on(&path))
                {
                    return explain::guarded_path(&path, guard, setup.wording);
                }
            }
            Some(Subject::Variable(name)) => {
                let given = crate::builder::environment(self.machine.identity(), &setup.policy);
                return explain::variable(
                    &setup.policy.env,
                    &name,
                    given.get(&name),
                    setup.wording,
                );
            }
            _ => {}
        }
        let text = explain::policy(&setup.policy, &setup.enforcement, subject, setup.wording);
        #[cfg(feature = "python")]
        if subject.is_none() && !setup.loader.gives_way(b"python3") {
            return format!("{text}\n{}", crate::python::explanation(&setup.python));
        }
        text
    }
}
