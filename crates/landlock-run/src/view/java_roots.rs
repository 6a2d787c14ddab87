//! The trust stores of the user's Java. A company's authority is often in one of those alone.

use std::env;
use std::path::{Path, PathBuf};

use sandbox_process::Layout;
use sandbox_process::environment::host_path;
use sandbox_settings::gradle;

use super::languages::JAVA_OPTIONS;
use super::settings::read_host_file;

/// The JDK's own, and those that the user's options name. None is one that a command could have written or chosen.
pub(super) fn stores(layout: &Layout) -> Vec<PathBuf> {
    let resolve = |path: &Path| {
        let real = path.canonicalize().ok()?;
        let is_trusted =
            path.is_absolute() && !layout.is_writable(path) && !layout.is_writable(&real);
        is_trusted.then_some(real)
    };

    let java = host_path()
        .iter()
        .find_map(|folder| resolve(&folder.join("java")));
    let mut installations = Vec::from_iter(env::var_os("JAVA_HOME").map(PathBuf::from));
    installations.extend(java.and_then(|java| Some(java.parent()?.parent()?.to_owned())));
    let mut stores = Vec::new();
    for installation in installations {
        stores.push(installation.join("lib/security/cacerts"));
        stores.push(installation.join("jre/lib/security/cacerts"));
    }

    let mut settings = Vec::from_iter(JAVA_OPTIONS.iter().filter_map(|name| env::var(name).ok()));
    if let Some((_, text)) = read_host_file(".gradle/gradle.properties") {
        settings.push(String::from_utf8_lossy(&text).into_owned());
    }
    for text in settings {
        stores.extend(gradle::trust_stores(&text).into_iter().map(PathBuf::from));
    }
    stores.iter().filter_map(|store| resolve(store)).collect()
}
