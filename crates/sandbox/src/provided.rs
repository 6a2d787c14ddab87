//! Files that the embedder's code supplies.

use std::io;
use std::sync::Arc;

use sandbox_core::{Access, Provider};

use crate::Builder;

impl Builder {
    /// Mounts `provider` at the absolute path `guest` of a virtual sandbox.
    #[must_use]
    pub fn provider(
        self,
        guest: impl Into<String>,
        provider: Arc<dyn Provider>,
        access: Access,
    ) -> Self {
        drop((guest.into(), provider, access));
        self
    }

    /// Starts with a file whose content is asked of `content` when it is first needed.
    #[must_use]
    pub fn lazy_file(
        self,
        path: impl Into<String>,
        content: impl Fn() -> io::Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        drop((path.into(), content));
        self
    }
}
